"""The `ray` of a study file: where training runs."""

from pydantic import Field

from offsupport.study.section import Real, Section, Whole


class Cluster(Section):
    address: str | None = Field(
        default=None,
        pattern=r"^[\w.:\[\]-]+:\d+$",
        description="HOST:PORT of a running Ray. By default, a private one.",
    )
    gpus: Whole | None = Field(default=None, ge=0, description="For each private Ray. By default, all that are found.")
    gpus_per_shard: Real | None = Field(default=None, ge=0, le=1, description="By default 1, if there are any.")
    checkpoint_seconds: Real = Field(default=60.0, gt=0, description="How often a long shard saves its state.")
