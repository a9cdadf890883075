"""The error that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A study file, or a file that it names, is wrong. The message is shown without a traceback."""


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, or lists them all when none is near."""
    by_case = {choice.lower(): choice for choice in choices}
    near = get_close_matches(str(word).lower(), by_case, n=1)
    if near:
        return f"Did you mean '{by_case[near[0]]}'?"
    return f"Choose from: {', '.join(by_case.values())}."
