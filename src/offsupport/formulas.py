"""Arithmetic in a study file, such as "1 - 2/N", for instances and settings that depend on the data size N."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from offsupport.errors import InputError, suggest

OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Callable[..., float]] = {
    "sqrt": math.sqrt,
    "log": math.log,
    "exp": math.exp,
    "min": min,
    "max": max,
}


def evaluate(value: Any, names: Mapping[str, float]) -> Any:
    """A number, a formula, or nested lists of them, as floats."""
    if isinstance(value, list | tuple):
        return [evaluate(entry, names) for entry in value]
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise InputError(f"expected a number or a formula, but found {value!r}.")
    try:
        result = _evaluate(_parse(value), names) if isinstance(value, str) else float(value)
    except (SyntaxError, ArithmeticError, TypeError, ValueError, RecursionError) as error:
        cause = error if isinstance(error, InputError) else f"{getattr(error, 'msg', error)}."
        hint = " In a list, quote a formula that holds a comma." if "never closed" in str(cause) else ""
        raise InputError(f"cannot work out '{value}': {cause}{hint}") from None
    if not math.isfinite(result):
        raise InputError(f"'{value}' is not a finite number.")
    return result


def bind(definitions: Mapping[str, Any], names: Mapping[str, float]) -> dict[str, float]:
    """Add `definitions` to `names` in order, so that each may use those before it."""
    bound = dict(names)
    for name, formula in definitions.items():
        if name == "N":
            raise InputError("'N' is the data size, and cannot be defined.")
        bound[name] = evaluate(formula, bound)
    return bound


@cache
def _parse(formula: str) -> ast.expr:
    return ast.parse(formula.strip().replace("^", "**"), mode="eval").body


def _evaluate(node: ast.expr, names: Mapping[str, float]) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            if name not in names:
                raise InputError(f"there is no name '{name}'. {suggest(name, names)}")
            return float(names[name])
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_evaluate(left, names), _evaluate(right, names))
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return OPERATORS[type(op)](_evaluate(operand, names))
        case ast.Call(ast.Name(id=name), arguments, []) if name in FUNCTIONS:
            return FUNCTIONS[name](*(_evaluate(argument, names) for argument in arguments))
    raise InputError(f"a formula holds only numbers, names, + - * / ^ and {', '.join(FUNCTIONS)}.")
