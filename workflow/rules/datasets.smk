rule environment:
    """Load an environment, or draw its instances for a block of seeds."""
    output:
        seal=plan.seal("environment"),
    log:
        plan.log("environment"),
    conda:
        "../envs/offsupport.yaml"
    resources:
        mem_mb=lambda wildcards, attempt: 4000 * attempt,
        runtime=lambda wildcards, attempt: 30 * attempt,
    params:
        command=plan.command,
        signature=lambda wildcards: plan.signature("environment", wildcards.name),
    shell:
        "{params.command} environment --name {wildcards.name:q} --log {log:q} --threads {threads}"


rule dataset:
    """Draw one dataset in one environment, at every size, for a block of seeds."""
    input:
        lambda wildcards: plan.environment_seal(wildcards.name),
    output:
        seal=plan.seal("dataset"),
    log:
        plan.log("dataset"),
    conda:
        "../envs/offsupport.yaml"
    resources:
        mem_mb=lambda wildcards, attempt: 4000 * attempt,
        runtime=lambda wildcards, attempt: 60 * attempt,
    params:
        command=plan.command,
        signature=lambda wildcards: plan.signature("dataset", wildcards.name),
    shell:
        "{params.command} dataset --name {wildcards.name:q} --log {log:q} --threads {threads}"
