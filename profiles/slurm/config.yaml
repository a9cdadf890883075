# Submits every job to SLURM. Override any of this on the command line, or copy the folder and edit it.
executor: slurm
jobs: 50
retries: 3  # a job that was pre-empted or ran out of time goes on from the store and its checkpoints
keep-going: true
latency-wait: 60
set-scatter:
  train: 8  # training jobs, each with a private Ray
set-threads:
  train: 8
