# Read on every run, and stronger than --profile, so it holds nothing that depends on the site.
cores: all
rerun-incomplete: true  # resume after kill -9 ...
nolock: true  # ... which would leave Snakemake's lock behind. Each study holds a lock that ends with its process.
quiet: [rules, host]
