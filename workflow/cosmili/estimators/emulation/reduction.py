"""Principal components, for data with too many values to model each one's noise."""

import numpy as np
from scipy.linalg import eigh

from cosmili.core.arrays import Array
from cosmili.estimators.emulation.basis import Basis
from cosmili.estimators.emulation.rows import Rows
from cosmili.estimators.steps import Project

MAX_COMPONENTS, MAX_TERMS = 64, 130


def reduce(basis: Basis, rows: Rows) -> tuple[Project, Array]:
    """The components of new data, and those of the rows as if they were new.

    Axes that are found in few rows lean towards those rows' own noise, which would pass for signal.
    So each simulation's part in the axes is left out of its own components.
    """
    centre = rows.y.mean(0)
    means, terms = rows.means(rows.y) - centre, basis.lowest(3, min(MAX_TERMS, rows.groups // 4))
    features = rows.means(basis(terms, rows.latent))
    noise = means - features @ np.linalg.lstsq(features, means)[0]
    # Whitened as if each value's noise depended only on that of the one before it.
    links = (noise[:, 1:] * noise[:, :-1]).sum(0) / ((noise[:, :-1] ** 2).sum(0) + 1e-300)
    links *= max(
        1
        - 1
        / (
            rows.groups
            * np.mean(np.square(links * noise[:, :-1].std(0) / (noise[:, 1:].std(0) + 1e-300)))
            + 1e-300
        ),
        0,
    )

    def innovations(values: Array) -> Array:
        return values - np.pad(links * values[:, :-1], [(0, 0), (1, 0)])

    sds = innovations(noise).std(0) * np.sqrt(rows.groups / (rows.groups - len(terms))) + 1e-9
    white = innovations(means) / sds
    most = min(MAX_COMPONENTS, rows.groups // 4)
    sizes, shares = eigh(white @ white.T, subset_by_index=(len(white) - most, len(white) - 1))
    count = max(int((sizes > np.sqrt(white.shape).sum() ** 2).sum()), min(basis.dimensions, most))
    shares = shares[:, -count:] / np.sqrt(sizes[-count:])
    axes = white.T @ shares / sds[:, None]
    axes[:-1] -= links[:, None] * axes[1:]
    own = (innovations(noise)[rows.group] * innovations(rows.y - centre) / sds**2).sum(1)
    project = Project(centre, axes)
    return project, project(rows.y) - own[:, None] * shares[rows.group]
