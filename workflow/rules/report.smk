rule render:
    """Write the report, from the stored results alone."""
    input:
        rules.aggregate.output,
        plan.claim_seals(),
    output:
        seal=plan.seal("report", "study"),
    log:
        plan.log("report", "study"),
    conda:
        "../envs/offsupport.yaml"
    params:
        command=plan.command,
        signature=plan.signature("report"),
    shell:
        "{params.command} report --log {log:q} --threads {threads}"


rule finish:
    """Fail if a shard crashed, now that the report is built."""
    input:
        rules.render.output,
    output:
        seal=plan.seal("finish", "study"),
    log:
        plan.log("finish", "study"),
    localrule: True
    conda:
        "../envs/offsupport.yaml"
    params:
        command=plan.command,
    shell:
        "{params.command} finish --log {log:q} --threads {threads}"
