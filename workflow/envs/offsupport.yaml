# Used only with --software-deployment-method conda. The stages run on the Python that runs Snakemake, since they and
# the Snakefile must import the same offsupport.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bash
