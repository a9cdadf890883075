"""The `report` section of a study file. Changing it runs nothing but the report again."""

from collections import Counter
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import Field, field_validator

from offsupport.errors import suggest
from offsupport.study.section import Section

Text = Annotated[str, Field(min_length=1, max_length=200)]


class Report(Section):
    title: str | None = Field(default=None, min_length=1, max_length=500, description="By default, the study's name.")
    authors: tuple[Text, ...] = ()
    names: dict[Text, Text] = Field(
        default={}, description="Display names, by an environment's, dataset's or algorithm's label."
    )
    order: tuple[Text, ...] = Field(
        default=(), description="Labels to show first. The others follow in the study's order."
    )

    @field_validator("authors", mode="before")
    @classmethod
    def _one_author_needs_no_list(cls, authors: Any) -> Any:
        return [authors] if isinstance(authors, str) else authors

    def display(self, label: str, family: str | None = None) -> str:
        """The name to show. A sweep's members take their family's name, and keep their own settings."""
        if label in self.names or family not in self.names:
            return self.names.get(label, label)
        return self.names[family] + label.removeprefix(family)

    def rank(self, label: str, family: str | None = None) -> int:
        return next((self.order.index(name) for name in (label, family) if name in self.order), len(self.order))

    def check(self, environments: Collection[str], datasets: Collection[str], families: dict[str, str]) -> None:
        """Refuse unknown labels, and names that would be mistaken for each other. `families` is by algorithm."""
        known = dict.fromkeys([*environments, *datasets, *families, *families.values()])
        for key, labels in (("names", self.names), ("order", self.order)):
            for label in labels:
                if label not in known:
                    raise ValueError(f"report.{key}: nothing has the label '{label}'. {suggest(label, known)}")
        algorithms = [self.display(*entry) for entry in families.items()]
        for names in (map(self.display, environments), map(self.display, datasets), algorithms):
            for name, count in Counter(names).items():
                if count > 1:
                    raise ValueError(f"report.names: {count} entries would be shown as '{name}'")
