usage:
  mandatory-flags:
    desc: Install the package first, with `pip install .` in a clone. It brings Snakemake and every other dependency.
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
