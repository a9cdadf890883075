rule claims:
    """Judge the papers' claims, from the runs and from exact calculations on populations."""
    input:
        rules.aggregate.output,
    output:
        seal=plan.seal("claims", "study"),
        table=plan.layout.summary / "claims.csv",
    log:
        plan.log("claims", "study"),
    conda:
        "../envs/offsupport.yaml"
    resources:
        mem_mb=lambda wildcards, attempt: 4000 * attempt,
        runtime=lambda wildcards, attempt: 30 * attempt,
    params:
        command=plan.command,
        signature=plan.signature("claims"),
    shell:
        "{params.command} claims --log {log:q} --threads {threads}"
