"""Whether the cheap simulator's data have the shape of the costly ones."""

from pathlib import Path

import numpy as np

from cosmili.core.failures import HOPELESS_ROWS
from cosmili.core.seeds import derive_rng, derive_seed, row_seeds
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.problem.shapes import Shapes
from cosmili.problem.simulations import check_same_shape
from cosmili.simulators.base import layout_of
from cosmili.storage.atomic import write_json
from cosmili.tasks.mocks import first_success


def compare_shapes(
    output: Path, *, model: Model, prior: PriorSection, seed: int, data: Path
) -> None:
    theta = prior.build().draw(HOPELESS_ROWS, derive_rng(seed, "trial"))
    seeds = row_seeds(derive_seed(seed, "shape"), np.arange(len(theta)))
    _, x = first_success(simulator := model.build(), model.names, theta, seeds)
    check_same_shape(layout_of(simulator, x), Shapes.read(data.parent).stored)
    write_json(output, {"shape": x.shape[1:]})
