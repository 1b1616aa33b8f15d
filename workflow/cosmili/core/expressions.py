"""Arithmetic on named arrays, as a config writes it. Nothing is ever passed to `eval`."""

import ast
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion

MAX_LENGTH = 500
CONSTANTS = {"pi": np.pi}
FUNCTIONS = {
    name: getattr(np, name)
    for name in (
        *("sqrt", "exp", "log", "log10", "abs", "minimum", "maximum"),
        *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh"),
    )
}
OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}


def evaluate(expression: str, values: Mapping[str, Array]) -> Array:
    """The expression's value, in the shape of the arrays in `values`."""
    if len(expression) > MAX_LENGTH:
        raise InputError(f"longer than {MAX_LENGTH} characters. Split it into several.")
    # A prefix lets `lambda` be a parameter's name; ^ is read as physicists mean it.
    source = re.sub(r"(?<![\w.])(?=[A-Za-z_])", "_", " ".join(expression.split()))
    try:
        tree = ast.parse(source.replace("^", "**"), mode="eval")
    except (SyntaxError, ValueError):
        raise InputError(f"'{expression}' is not an arithmetic expression.") from None
    with np.errstate(all="ignore"):
        result = _value(tree.body, CONSTANTS | dict(values))
    return np.broadcast_to(result, next(iter(values.values())).shape)


def names_used(expression: str) -> set[str]:
    """The names in an expression, other than those of the functions that it calls."""
    return set(re.findall(r"(?<![\w.])([A-Za-z_]\w*)\b(?!\s*\()", expression))


def written_out(expression: str, definitions: Mapping[str, str]) -> str:
    """The expression with each defined name replaced. A definition may use those before it."""
    for name, definition in reversed(list(definitions.items())):
        pieces = re.split(rf"(?<![\w.]){name}\b(?!\s*\()", expression)
        expression = f"({definition})".join(pieces)
    return expression


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(str(number))
        case ast.Name(id=name):
            return _look_up(name[1:], names, "name")
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            return OPERATORS[type(operator)](_value(left, names), _value(right, names))
        case ast.UnaryOp(operator, operand) if type(operator) in OPERATORS:
            return OPERATORS[type(operator)](_value(operand, names))
        case ast.Call(ast.Name(id=name), arguments, keywords=[]):
            function = _look_up(name[1:], FUNCTIONS, "function")
            if len(arguments) != function.nin:
                raise InputError(f"{name[1:]} takes {function.nin} argument(s).")
            return function(*(_value(argument, names) for argument in arguments))
    raise InputError(
        f"only numbers, parameters, + - * / ** and {', '.join(FUNCTIONS)} may be used."
    )


def _look_up(name: str, known: Mapping[str, Any], kind: str) -> Any:
    if name not in known:
        raise InputError(f"unknown {kind} '{name}'. {suggestion(name, known)}")
    return known[name]
