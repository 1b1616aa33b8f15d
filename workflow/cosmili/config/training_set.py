"""Checks that a training set is large enough, and that an imported one suits the analysis."""

from cosmili.config.analysis import Analysis
from cosmili.config.priors import (
    prior_draws,
)
from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.diagnostics.options import FEWEST_FOR_FOLDS
from cosmili.problem.suite import Suite

FEWEST_TESTED = 20
SPACINGS_BEYOND_SUITE = 6  # a suite's last value may fall so far short of where it was drawn to


def check_folds(analysis: Analysis, simulations: int) -> None:
    folds = analysis.folds_of(simulations)
    if folds > 1 and simulations < (needed := max(FEWEST_TESTED, 2 * folds)):
        key = "pretraining" if analysis.diagnostics.folds == "auto" else "diagnostics.folds"
        raise InputError(
            f"{key}: cross-validation in {folds} folds needs at least {needed} simulations, but "
            f"the training set has {simulations}."
        )


def _simulations_needed(analysis: Analysis, suite: Suite) -> tuple[int, str]:
    """How many simulations the suite needs, and the advice on how to do with fewer."""
    tests = analysis.diagnostics
    to_split = 2 * suite.held_out(tests)
    if tests.folds == 1 or any(method.always_holds_out for method in analysis.sources):
        return to_split, ", or lower diagnostics.held_out"
    if analysis.folds_of(suite.simulations) > 1:
        return FEWEST_TESTED, ""
    if suite.simulations < FEWEST_FOR_FOLDS:
        return FEWEST_FOR_FOLDS, ""
    return to_split, ", or lower diagnostics.held_out"


def check_suite(analysis: Analysis, suite: Suite, layout: Layout | None) -> Layout | None:
    if layout not in (None, suite.layout):
        raise InputError(f"x has rows of shape {suite.layout}, but the simulator makes {layout}.")
    needed, advice = _simulations_needed(analysis, suite)
    if suite.simulations < needed:
        found = f"{len(suite.rows)} of {len(suite.theta)} rows lie within the prior"
        if suite.grouped:
            found += f". By their parameters or `group` they are {suite.simulations} simulations"
        raise InputError(
            f"{found}, but {needed} are needed. Check the prior's ranges and the columns{advice}."
        )
    if analysis.uses_training_set:
        _check_overlap(analysis, suite)
    return None if analysis.data_plan.unstored else suite.layout


def _check_overlap(analysis: Analysis, suite: Suite) -> None:
    """Refuses a prior that lies wholly outside the suite.

    A suite may fill only a part of the prior, since each posterior is tested for lying within it.
    """
    names, theta = analysis.training_prior.free_names, prior_draws(analysis)
    for name, values, (low, high) in zip(names, theta.T, suite.reach.T, strict=True):
        margin = SPACINGS_BEYOND_SUITE * (high - low) / suite.simulations
        if values.min() > high + margin or values.max() < low - margin:
            raise InputError(
                f"the prior of {name} lies outside the simulations, which reach from {low:.4g} to "
                f"{high:.4g}. Check its units and its column."
            )
