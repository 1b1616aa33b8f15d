"""Single simulations that must succeed, such as a mock observation."""

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.failures import HOPELESS_ROWS, explain_failure, valid_rows
from cosmili.core.seeds import derive_seed, row_seeds
from cosmili.simulators.base import Simulator, latest_errors


def mock_seeds(seed: int, name: str) -> Array:
    """The seed of each attempt at the mock of this name."""
    return row_seeds(derive_seed(seed, "mock", name), np.arange(HOPELESS_ROWS))


def first_success(
    simulator: Simulator, names: list[str], theta: Array, seeds: Array
) -> tuple[Array, Array]:
    """The index and the data of the first row that does not fail, each as an array of one row."""
    for row in np.arange(len(theta))[:, None]:
        x = simulator.simulate(theta[row], seeds[row])
        if valid_rows(x).all():
            return row, x
    why = explain_failure(latest_errors(simulator), names, theta[row], x)
    raise InputError(f"the simulator failed {len(theta)} times in a row. {why}")
