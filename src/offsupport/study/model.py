"""The study file as a whole."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator
from pydantic.json_schema import models_json_schema

from offsupport import algorithms
from offsupport.errors import suggest
from offsupport.study.algorithms import AlgorithmEntry, section_of
from offsupport.study.datasets import Dataset
from offsupport.study.environments import Environment
from offsupport.study.section import Section, Whole

MAX_RUNS = 5_000_000
MAX_EPISODES = 100_000_000
Label = Annotated[str, Field(min_length=1, max_length=200)]


class Study(Section):
    name: str = Field(description="Results go to results/<name>/.")
    root_seed: Whole = Field(0, ge=0)
    seeds: Whole = Field(10, ge=1)
    sizes: list[Annotated[Whole, Field(ge=1, le=10**12)]] = Field(
        min_length=1, description="Transitions, or episodes where sampling is `episodes`."
    )
    environments: dict[Label, Environment] = Field(min_length=1)
    datasets: dict[Label, Dataset] = Field(min_length=1)
    algorithms: dict[Label, AlgorithmEntry] = Field(min_length=1)

    @field_validator("name")
    @classmethod
    def _is_a_folder_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w([\w .+-]{0,98}\w)?", name):
            raise ValueError("it names a folder, so use up to 100 letters, digits, spaces and . _ + -")
        return name

    @field_validator("sizes")
    @classmethod
    def _ascending(cls, sizes: list[int]) -> list[int]:
        return sorted(set(sizes))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for label, dataset in self.datasets.items():
            for name in dataset.environments or ():
                if name not in self.environments:
                    hint = suggest(name, self.environments)
                    raise ValueError(f"datasets.{label}.environments: there is no environment '{name}'. {hint}")
            if not any(dataset.applies_to(*entry) for entry in self.environments.items()):
                raise ValueError(f"datasets.{label}.behavior: 'clinicians' needs an environment of kind 'icu-sepsis'")
            if dataset.sampling == "episodes" and self.sizes[-1] > MAX_EPISODES:
                raise ValueError(f"sizes: at most {MAX_EPISODES:,} episodes can be drawn for datasets.{label}")
        runs = self.seeds * len(self.sizes) * len(self.environments) * len(self.datasets) * len(self.algorithms)
        if runs > MAX_RUNS:
            raise ValueError(f"the study has {runs:,} runs, and the limit is {MAX_RUNS:,}. Split it")
        return self


def json_schema() -> dict[str, Any]:
    """The schema that editors use to complete and check a study file."""
    schema = Study.model_json_schema()
    references, definitions = models_json_schema([(section_of(name), "validation") for name in algorithms.names()])
    schema["$defs"] |= definitions["$defs"]
    schema["properties"]["algorithms"]["additionalProperties"] = {"anyOf": list(references.values())}
    return schema
