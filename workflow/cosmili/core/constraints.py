"""Inequalities that cut a prior, such as w0 + wa < 0."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from cosmili.core.arrays import Array, named_columns
from cosmili.core.errors import InputError
from cosmili.core.expressions import evaluate

SIGNS = {
    **{"<=": np.less_equal, "≤": np.less_equal, "<": np.less},
    **{">=": np.greater_equal, "≥": np.greater_equal, ">": np.greater},
}


def terms_of(constraint: str) -> list[str]:
    """The constraint split into expressions, with a sign between each two."""
    terms = re.split(f"({'|'.join(SIGNS)})", constraint)
    if len(terms) < 3:
        raise InputError(f"'{constraint}' is no inequality. Write one such as w0 + wa < 0.")
    if re.search(r"\s(and|or)\s", constraint):
        raise InputError(f"'{constraint}': all must hold, so give each as an entry of the list.")
    return terms


def satisfied(constraints: Sequence[str], names: Sequence[str], theta: Array) -> Array:
    """Whether all hold, for theta of any leading shape. One whose side is NaN does not."""
    holds = np.ones(theta.shape[:-1], dtype=bool)
    for _, left, compare, right in _inequalities(constraints, names, theta):
        holds &= compare(left, right)
    return holds


def margins(constraints: Sequence[str], names: Sequence[str], theta: Array) -> dict[str, Array]:
    """By how much each single inequality holds. It is negative where one is broken."""
    return {
        text: right - left if compare(0, 1) else left - right
        for text, left, compare, right in _inequalities(constraints, names, theta)
    }


def _inequalities(
    constraints: Sequence[str], names: Sequence[str], theta: Array
) -> Iterator[tuple[str, Array, np.ufunc, Array]]:
    """The text, left side, comparison and right side of each. A chain a < b < c makes two."""
    values = named_columns(names, theta)
    for terms in map(terms_of, constraints):
        sides = [evaluate(term, values) for term in terms[::2]]
        for index, (left, right) in enumerate(pairwise(sides)):
            before, sign, after = terms[2 * index : 2 * index + 3]
            yield f"{before.strip()} {sign} {after.strip()}", left, SIGNS[sign], right
