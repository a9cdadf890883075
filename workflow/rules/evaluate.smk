rule evaluate:
    """Score the policies exactly, in the true and in the truncated environment."""
    input:
        plan.seal("dataset"),
        TRAINED,
    output:
        seal=plan.seal("evaluate"),
    log:
        plan.log("evaluate"),
    conda:
        "../envs/offsupport.yaml"
    resources:
        mem_mb=lambda wildcards, attempt: 4000 * attempt,
        runtime=lambda wildcards, attempt: 120 * attempt,
    params:
        command=plan.command,
        signature=lambda wildcards: plan.signature("evaluate", wildcards.name),
    shell:
        "{params.command} evaluate --name {wildcards.name:q} --log {log:q} --threads {threads}"


rule aggregate:
    """Write summary/results.zarr and summary/runs.csv."""
    input:
        plan.part_seals("evaluate"),
    output:
        seal=plan.seal("aggregate", "study"),
        table=plan.layout.summary / "runs.csv",
    log:
        plan.log("aggregate", "study"),
    conda:
        "../envs/offsupport.yaml"
    resources:
        mem_mb=lambda wildcards, attempt: 8000 * attempt,
        runtime=lambda wildcards, attempt: 30 * attempt,
    params:
        command=plan.command,
        signature=plan.signature("aggregate"),
    shell:
        "{params.command} aggregate --log {log:q} --threads {threads}"
