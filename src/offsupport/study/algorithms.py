"""The `algorithms` of a study file: a method's name beside that method's own settings."""

from dataclasses import asdict, dataclass, fields
from functools import cache
from types import ModuleType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, create_model
from pydantic_core import PydanticCustomError

from offsupport import algorithms
from offsupport.algorithms.base import BaseSettings
from offsupport.errors import suggest
from offsupport.naming import digest, source_digest
from offsupport.study.section import Numeric, Section

SHARED_SOURCE = ("algorithms/base.py", "datasets/sample.py", "functions", "planning", "training")


@dataclass(frozen=True)
class Algorithm:
    method: str
    settings: BaseSettings

    @property
    def knows_behavior(self) -> bool:
        return self.settings.behavior == "known"

    def described(self) -> dict[str, Any]:
        return {"method": self.method, **asdict(self.settings)}

    def digest(self) -> str:
        """Changes with the settings, the method's file, the other methods that it builds on, and the trainer."""
        module = algorithms.method(self.method)
        parts = [module, *(part for part in vars(module).values() if _is_method(part))]
        return digest(self.described(), source_digest(*(str(part.__file__) for part in parts), *SHARED_SOURCE))


def _is_method(value: object) -> bool:
    return isinstance(value, ModuleType) and hasattr(value, "Settings") and hasattr(value, "fit")


@cache
def section_of(method: str) -> type[Section]:
    """The study file's model of one method, made from its settings' dataclass."""
    settings = algorithms.method(method).Settings
    hints = get_type_hints(settings)
    keys: dict[str, Any] = {"method": (Literal[method], ...)}
    for setting in fields(settings):
        limits = {name: limit for name, limit in setting.metadata.items() if name != "description"}
        described = Field(setting.default, description=setting.metadata.get("description"))
        keys[setting.name] = (_limited(hints[setting.name], limits), described)
    return create_model(method, __base__=Section, **keys)


def _limited(hint: Any, limits: dict[str, Any]) -> Any:
    """Put the limits on the numbers that a setting admits, and not on its words."""
    if get_origin(hint) in (Union, UnionType):
        return Union[tuple(_limited(part, limits) for part in get_args(hint))]  # noqa: UP007
    return Annotated[hint, Field(**limits), Numeric] if hint in (int, float) else hint


def _parse(entry: Any, info: ValidationInfo) -> Algorithm:
    if isinstance(entry, Algorithm):
        return entry
    if not isinstance(entry, dict):
        raise ValueError("expected keys and values, such as {method: wmrl}")
    if "method" not in entry:
        raise PydanticCustomError("unknown_key", "this key is required.", {"key": "method"})
    if entry["method"] not in algorithms.names():
        context = {"key": "method", "name": entry["method"], "hint": suggest(entry["method"], algorithms.names())}
        raise PydanticCustomError("unknown_key", "there is no method '{name}'. {hint}", context)
    values = dict(section_of(entry["method"]).model_validate(entry, context=info.context))
    method = values.pop("method")
    return Algorithm(method, algorithms.method(method).Settings(**values))


AlgorithmEntry = Annotated[Algorithm, PlainValidator(_parse), PlainSerializer(Algorithm.described)]
