rule train:
    """Train the missing runs on Ray. They go to a store that Snakemake never deletes."""
    input:
        plan.part_seals("dataset"),
    output:
        seal=plan.seal("train", "study"),
    log:
        plan.log("train", "study"),
    conda:
        "../envs/offsupport.yaml"
    threads: workflow.cores
    params:
        command=plan.command,
        signature=plan.signature("train"),
    shell:
        "{params.command} train --seal {output.seal:q} --log {log:q} --threads {threads}"
