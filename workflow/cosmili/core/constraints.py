"""Inequalities that cut a prior, such as w0 + wa < 0."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.expressions import evaluate

SIGNS = {
    **{"<=": np.less_equal, "≤": np.less_equal, "<": np.less},
    **{">=": np.greater_equal, "≥": np.greater_equal, ">": np.greater},
}


def terms_of(constraint: str) -> list[str]:
    """Expressions, with a sign between each two."""
    terms = re.split(f"({'|'.join(SIGNS)})", constraint)
    if len(terms) < 3:
        raise InputError(f"'{constraint}' is no inequality. Write one such as w0 + wa < 0.")
    if re.search(r"\s(and|or)\s", constraint):
        raise InputError(f"'{constraint}': all must hold, so give each as an entry of the list.")
    return terms


def satisfied(constraints: Sequence[str], names: Sequence[str], theta: Array) -> Array:
    """For theta of any leading shape. Where an expression is NaN, it is not."""
    values: Mapping[str, Array] = dict(zip(names, np.moveaxis(theta, -1, 0), strict=True))
    holds = np.ones(theta.shape[:-1], dtype=bool)
    for terms in map(terms_of, constraints):
        sides = [evaluate(term, values) for term in terms[::2]]
        for left, sign, right in zip(sides, terms[1::2], sides[1:], strict=False):
            holds &= SIGNS[sign](left, right)
    return holds


def margins(constraints: Sequence[str], names: Sequence[str], theta: Array) -> dict[str, Array]:
    """For each single inequality, by how much it holds."""
    values, found = dict(zip(names, np.moveaxis(theta, -1, 0), strict=True)), {}
    for terms in map(terms_of, constraints):
        for left, sign, right in zip(terms[::2], terms[1::2], terms[2::2], strict=False):
            excess = evaluate(right, values) - evaluate(left, values)
            found[f"{left.strip()} {sign} {right.strip()}"] = (
                excess if SIGNS[sign](0, 1) else -excess
            )
    return found
