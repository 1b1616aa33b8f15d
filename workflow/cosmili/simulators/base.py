"""The interface of every simulator, whether built in or the user's."""

from typing import Protocol

from cosmili.core.arrays import Array
from cosmili.core.parts import Layout


class Simulator(Protocol):
    def simulate(self, theta: Array, seeds: Array) -> Array:
        """Data of shape (rows, ...) for theta (rows, parameters) and one uint64 seed per row.

        A row depends on its own parameters and seed alone. A failed row holds NaN. If the data are
        in named parts, the simulator has their `layout` once a row has succeeded.
        """

    def log_likelihood(self, theta: Array, x: Array) -> Array:
        """The normalised ln p(x | theta) of each row, where x has a row for each row of theta.

        Called only if the simulator's options have `has_likelihood`.
        """


def latest_errors(simulator: Simulator) -> dict[int, str]:
    """Why rows of its latest call failed, if it can tell."""
    return getattr(simulator, "errors", {})


def known_layout(simulator: Simulator) -> Layout | None:
    """The layout of its named parts, if it has any and a row has shown them."""
    return getattr(simulator, "layout", None)


def layout_of(simulator: Simulator, x: Array) -> Layout:
    """The layout of the rows `x` that the simulator has just given."""
    return known_layout(simulator) or Layout.whole(x.shape[1:])
