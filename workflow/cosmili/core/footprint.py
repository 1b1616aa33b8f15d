"""How much memory each row takes in a JAX program that was traced for a block of rows."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from jax.extend.core import Jaxpr, Var, jaxprs_in_params


def exchanged_values(program: Jaxpr, block: int) -> int:
    """The values per row in the largest of the program's arguments and results."""
    return _largest([*program.invars, *program.outvars], block)


def working_values(program: Jaxpr, block: int) -> int:
    """The values per row in the largest array that the program computes."""
    return _largest(_intermediates(program), block)


def peak_bytes(program: Jaxpr, block: int) -> int:
    """The most bytes per row in use at once, if it ran as written. Compiling usually saves some."""

    def size(variables: Iterable[Any]) -> int:
        return sum(
            n * each.aval.dtype.itemsize for each in variables if (n := _values(each, block))
        )

    def named(atoms: Iterable[Any]) -> set[Var]:
        return {atom for atom in atoms if isinstance(atom, Var) and _values(atom, block)}

    needed = named([*program.invars, *program.outvars])
    peak = size(needed)
    for equation in reversed(program.eqns):
        inner = [peak_bytes(each, block) for each in jaxprs_in_params(equation.params)]
        own = named([*equation.invars, *equation.outvars])
        peak = max(peak, size(needed - own) + max([size(own), *inner]))
        needed = (needed | own).difference(equation.outvars)
    return peak


def _values(variable: Any, block: int) -> int:
    """The values per row in this array, or 0 if all rows share it."""
    shape = getattr(variable.aval, "shape", ())
    return math.prod(shape) // block if block in shape else 0


def _largest(variables: Iterable[Any], block: int) -> int:
    return max([1, *(_values(variable, block) for variable in variables)])


def _intermediates(program: Jaxpr) -> Iterator[Any]:
    for equation in program.eqns:
        yield from equation.outvars
        for inner in jaxprs_in_params(equation.params):
            yield from _intermediates(inner)
