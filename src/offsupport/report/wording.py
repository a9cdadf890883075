"""Numbers and lists as text."""

from collections.abc import Mapping, Sequence
from math import floor, isfinite, isnan, log10
from typing import Any

from offsupport.results.statistics import Estimate

MINUS, TIMES, DASH = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}", "\N{EN DASH}"


def number(value: float, digits: int = 3) -> str:
    if isnan(value):
        return DASH
    if value == 0 or not isfinite(value):
        return f"{value + 0.0:g}".replace("-", MINUS)
    rounded = abs(float(f"{value:.{digits}g}"))
    if not 1e-3 <= rounded < 1e6:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        return f"{mantissa}e{int(exponent)}".replace("-", MINUS)
    return f"{value:,.{max(0, digits - 1 - floor(log10(rounded)))}f}".replace("-", MINUS)


def interval(found: Estimate) -> str:
    """`value [low, high]`, to one precision that tells the ends apart, or the reason why a number is missing."""
    if isnan(found.value):
        return found.note
    if isnan(found.low):
        return f"{number(found.value)} [{found.note}]"
    values = (found.value, found.low, found.high)
    largest = max(map(abs, values))
    if not 1e-3 <= largest < 1e6:
        return "{} [{}, {}]".format(*map(number, values))
    reach = max((found.high - found.low) / 2, 1e-5 * largest)
    decimals = max(0, 2 - floor(log10(largest)), -floor(log10(reach)))
    return "{} [{}, {}]".format(*(f"{value:z,.{decimals}f}".replace("-", MINUS) for value in values))


def share(found: Estimate) -> str:
    """A chance and its interval in percent. Only 0 and 1 themselves are shown as 0 and 100."""
    if isnan(found.value):
        return found.note
    ends = found.note or f"{_percent(found.low)}, {_percent(found.high)}"
    return f"{_percent(found.value)}% [{ends}]"


def _percent(chance: float) -> str:
    if 0 < chance < 0.01 or 0.99 < chance < 1:
        return f"{100 * chance:.{-floor(log10(100 * min(chance, 1 - chance)))}f}"
    return f"{100 * chance:.0f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def settings(values: Mapping[str, Any]) -> str:
    """Keys and values as the study file would give them. A long array is given by its shape."""
    return ", ".join(f"{key}: {_value(value)}" for key, value in values.items() if value not in (None, {}))


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{settings(value)}}}"
    if isinstance(value, list | tuple):
        text = f"[{', '.join(map(_value, value))}]"
        return text if len(text) <= 90 and "entries" not in text else f"{_shape(value)} entries"
    return f"{value:g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)


def _shape(array: Sequence[Any]) -> str:
    return f"{len(array)} {TIMES} {_shape(array[0])}" if array and isinstance(array[0], list) else str(len(array))
