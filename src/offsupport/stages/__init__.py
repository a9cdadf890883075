"""The workflow's stages. Snakemake runs each as `python -m offsupport.stages STAGE`."""
