"""Checks of the priors, against their constraints, the models and the simulations."""

from dataclasses import replace

import numpy as np

from cosmili.config.analysis import Analysis
from cosmili.config.emulators import impossible_share
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming
from cosmili.core.prior import Prior
from cosmili.core.prior_blocks import FittedBlock
from cosmili.problem.prior_section import MIN_MASS, PriorSection
from cosmili.problem.quantities import typical
from cosmili.simulators.choice import probes_of
from cosmili.simulators.options import SimulatorOptions

PRIOR_DRAWS = 20_000
# The share of a new prior that may lie where no simulation does.
MAX_MASS_OUTSIDE = 0.002
# A model must be right as far as this many draws of the prior reach.
RANGE_DRAWS = 1000


def check_constraints(analysis: Analysis) -> None:
    for section in (analysis.training_section, analysis.prior_section):
        with naming("constraints"):
            _check_mass(section.uncorrelated())


def _check_mass(prior: Prior) -> None:
    if prior.log_mass < np.log(MIN_MASS):
        raise InputError(
            f"they leave under {MIN_MASS:.1%} of the prior. Check their signs, or narrow the "
            "parameters' own ranges."
        )


def check_priors(analysis: Analysis) -> None:
    """Checks that the priors can be built, derived parameters computed, and mocks made."""
    with naming("correlations"):
        training_prior = analysis.training_prior
    with naming("new_prior" if analysis.new_prior else "correlations"):
        prior = analysis.prior
    with naming("constraints"):
        _check_mass(training_prior)
        _check_mass(prior)
    theta = prior.draw(100, np.random.default_rng(0))
    columns = replace(analysis.columns, quantities=analysis.columns.quantities and typical)
    for name, values in columns(theta).items():
        if not np.isfinite(values).any():
            raise InputError(f"derived.{name}: it is NaN or infinite all over the prior.")
    for name, observation in analysis.observations.items():
        truth = np.array(observation.true_values(analysis))
        if observation.is_mock and not training_prior.satisfies(truth):
            raise InputError(f"observations.{name}.truth: it breaks the `constraints`.")
        if observation.is_mock and not training_prior.contains(truth):
            free = truth[training_prior.free_columns]
            index = np.argmax((free < training_prior.low) | (free > training_prior.high))
            raise InputError(
                f"observations.{name}.truth: {training_prior.free_names[index]} = {free[index]:g} "
                "lies outside its prior. Move it inside, or widen the prior."
            )


def check_ranges(analysis: Analysis) -> None:
    """Checks that each model is valid all over the priors, but for their far tails."""

    def check(simulator: SimulatorOptions | None, section: PriorSection) -> None:
        for probe in probes_of(simulator, section.names):
            probe.check_prior(section.uncorrelated().span(RANGE_DRAWS))
        impossible_share(simulator, section)

    for section in (analysis.training_section, analysis.prior_section):
        check(analysis.simulator, section)
    if analysis.cheap_simulator:
        with naming("pretraining.simulator", always=True):
            check(analysis.cheap_simulator, analysis.pretraining_section)


def prior_draws(analysis: Analysis) -> Array:
    """Draws from the posteriors' prior, of the parameters that vary in the simulations."""
    theta = analysis.prior.draw(PRIOR_DRAWS, np.random.default_rng(0))
    return theta[:, analysis.training_prior.free_columns]


def check_reach(analysis: Analysis, count: int) -> None:
    """Checks that the simulations cover `new_prior`, in each parameter that it changes."""
    training, theta = analysis.training_prior, prior_draws(analysis)
    stated, new = analysis.unlabelled().parameters, analysis.prior_section.parameters
    restated = analysis.expand([name for name in new if stated[name] != new[name]])
    blocks = [block for block in analysis.prior.blocks if isinstance(block, FittedBlock)]
    restated += [analysis.prior.free_names[index] for block in blocks for index in block.indices]
    changed = [name in restated for name in training.free_names]
    reach = training.reach(count)
    # Even the training prior itself has about 2 / count of its mass beyond its furthest draws.
    limits = [((training.low, training.high), 0.0), (reach, 4 / count)]
    for (low, high), allowance in limits:
        outside = ((theta < low) | (theta > high)).mean(axis=0) * changed
        worst = int(np.argmax(outside))
        if outside[worst] > max(MAX_MASS_OUTSIDE, allowance):
            raise InputError(
                f"{outside[worst]:.1%} of the prior of {training.free_names[worst]} lies outside "
                f"the simulations, which reach from {reach[0][worst]:.4g} to "
                f"{reach[1][worst]:.4g}. Narrow it, or give it these as bounds."
            )
