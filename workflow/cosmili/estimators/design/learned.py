"""The design of a suite: the distribution that its parameters were drawn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.estimators.design.axes import fit_axis
from cosmili.estimators.design.departure import departure, dependent, with_holes
from cosmili.estimators.design.factors import Factor, fit_factor
from cosmili.estimators.design.regions import MAX_DIMENSIONS
from cosmili.storage.sets import SimulationSet

# Of fitting independent parameters together, which costs time but hardly any accuracy.
FALSE_DEPENDENCE = 0.02


@dataclass(frozen=True)
class Design:
    """A product of independent factors, in the latent space of `prior`."""

    prior: Prior
    factors: list[Factor]
    departure: str  # how it differs from the prior

    @cached_property
    def box(self) -> Array:
        """The lowest and the highest value of each free parameter."""
        box = np.empty((2, self.prior.dimensions))
        for factor in self.factors:
            box[:, factor.columns] = np.transpose([axis.ends for axis in factor.axes])
        return box

    def log_density(self, latent: Array, floored: bool = False) -> Array:
        """Of any leading shape. `floored` is for dividing by: within the box, it falls no further
        where the simulations have ended."""
        flat = latent.reshape(-1, latent.shape[-1])
        density = np.sum([factor.log_density(flat, floored) for factor in self.factors], axis=0)
        return density.reshape(latent.shape[:-1])

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        latent = np.empty((count, self.prior.dimensions))
        for factor in self.factors:
            latent[:, factor.columns] = factor.draw(count, rng)
        return latent


def learn_design(latent: Array, prior: Prior) -> Design | None:
    """From one point of each simulation. None if they follow the prior."""
    from scipy.sparse.csgraph import connected_components

    if not (how := departure(latent, prior)):
        return None
    axes = [fit_axis(*each) for each in zip(latent.T, prior.marginals, strict=True)]
    tied = dependent(latent, FALSE_DEPENDENCE)
    if even := [i for i, axis in enumerate(axes) if axis.is_even(latent[:, i])]:
        unit = np.column_stack([axes[i].to_unit(latent[:, i]) for i in even])
        tied[np.ix_(even, even)] |= with_holes(unit, FALSE_DEPENDENCE)
    uneven = [i for i in range(len(axes)) if i not in even]
    # Few points hardly show that two such parameters are dense in the same corner.
    tied[np.ix_(uneven, uneven)] |= len(uneven) <= MAX_DIMENSIONS
    count, labels = connected_components(tied, directed=False)
    sets = [np.flatnonzero(labels == label).tolist() for label in range(count)]
    return Design(prior, [fit_factor(latent, own, [axes[i] for i in own]) for own in sets], how)


def design_of(simulations: SimulationSet, prior: Prior) -> Design | None:
    """It rests on the stored theta alone, so every job finds the same one."""
    if not simulations.imported:
        return None
    theta = simulations.read("theta", 0, simulations.independent)
    return learn_design(prior.to_latent(theta), prior)
