"""Checks that span sections of the config or read its files, made before any job starts."""

from dataclasses import replace

import numpy as np

from cosmili.config.analysis import Analysis
from cosmili.config.data import check_data, check_observations
from cosmili.config.emulators import impossible_share
from cosmili.config.pretraining import check_pretraining, pretraining_layout
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming, suggestion
from cosmili.core.parts import Layout
from cosmili.core.prior import Prior
from cosmili.core.prior_blocks import FittedBlock
from cosmili.diagnostics.options import FEWEST_FOR_FOLDS
from cosmili.problem.new_prior import ChainPrior
from cosmili.problem.parameters import MAX_PARAMETERS
from cosmili.problem.prior_section import MIN_MASS, PriorSection
from cosmili.problem.quantities import typical
from cosmili.problem.simulations import Imported
from cosmili.problem.suite import Suite
from cosmili.readers.files import awaits_download
from cosmili.report.axis import key_of
from cosmili.simulators.choice import probes_of
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.probe import Probe

PRIOR_DRAWS = 20_000
# The share of a new prior that may lie where no simulation does.
MAX_MASS_OUTSIDE = 0.002
MIN_TRAINING_ROWS, FEWEST_TESTED = 5, 20
SPACINGS_BEYOND_SUITE = 6  # a suite's last value may fall so far short of where it was drawn to
# A model must be right as far as this many draws of the prior reach.
RANGE_DRAWS = 1000


def check_analysis(analysis: Analysis) -> Layout | None:
    """Returns the layout of a simulation, unless only a download or a trial run can tell it."""
    _check_names(analysis)
    _check_constraints(analysis)
    _check_methods(analysis)
    check_data(analysis)
    for name, observation in analysis.observations.items():
        with naming(f"observations.{name}"):
            observation.true_values(analysis)
            if observation.is_mock and analysis.simulator is None:
                raise InputError("a mock needs a simulator. Give the data as file or values.")
    with naming("simulator"):
        simulator = analysis.simulator
        layout = Probe.whole(simulator, analysis.names).layout() if simulator else None
    check_pretraining(analysis)
    _check_ranges(analysis)
    if awaits_download(analysis):
        return None
    count = _check_priors(analysis)
    if isinstance(analysis.simulations, Imported):
        with naming("simulations"):
            suite = Suite(analysis.simulations, analysis.training_prior, analysis.unstored or ())
            layout, count = _check_suite(analysis, suite, layout), suite.simulations
    if analysis.uses_training_set:
        _check_folds(analysis, count)
    pretraining_layout(analysis)
    if analysis.uses_training_set and analysis.new_prior:
        with naming("new_prior"):
            _check_reach(analysis, count)
    check_observations(analysis, layout)
    _check_plots(analysis)
    return layout


def _check_folds(analysis: Analysis, simulations: int) -> None:
    folds = analysis.folds_of(simulations)
    if folds > 1 and simulations < (needed := max(FEWEST_TESTED, 2 * folds)):
        key = "pretraining" if analysis.diagnostics.folds == "auto" else "diagnostics.folds"
        raise InputError(
            f"{key}: cross-validation in {folds} folds needs at least {needed} simulations, but "
            f"the training set has {simulations}."
        )


def _check_names(analysis: Analysis) -> None:
    names = analysis.names + list(analysis.derived)
    if len(analysis.names) > MAX_PARAMETERS:
        raise InputError(
            f"parameters: {len(analysis.names)} is over the limit of {MAX_PARAMETERS}."
        )
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"parameters: '{repeated[0]}' names two things. Rename one.")
    with naming("new_prior"):
        section = analysis.prior_section
    with naming("simulations.design"):
        trained_on = analysis.training_section.parameters
    if all(parameter.fixed is not None for parameter in section.parameters.values()):
        raise InputError("parameters: none is free. Give at least one a prior.")
    simulated_under_it = any(method.uses_training_prior for method in analysis.sources)
    for name, parameter in section.parameters.items():
        if simulated_under_it and trained_on[name].fixed not in (None, parameter.fixed):
            raise InputError(
                f"parameters.{name}: it is fixed in the simulations, and cannot change."
            )
    shown = [n for n in names if n in analysis.derived or n not in section.fixed_names]
    plotted = analysis.expand(analysis.plots.parameters or [])
    for key, listed in (("plots.parameters", plotted), ("figure_of_merit", analysis.merit or [])):
        if absent := [name for name in listed if name not in shown]:
            raise InputError(
                f"{key}: '{absent[0]}' is not inferred. {suggestion(absent[0], shown)}"
            )


def _check_constraints(analysis: Analysis) -> None:
    for section in (analysis.training_section, analysis.prior_section):
        with naming("constraints"):
            _check_mass(section.uncorrelated())


def _check_mass(prior: Prior) -> None:
    if prior.log_mass < np.log(MIN_MASS):
        raise InputError(
            f"they leave under {MIN_MASS:.1%} of the prior. Check their signs, or narrow the "
            "parameters' own ranges."
        )


def _check_plots(analysis: Analysis) -> None:
    plots, names = analysis.plots, analysis.columns.names
    drawn = [*analysis.methods, *plots.overlay, *analysis.observations]
    for key, known in (("legend", drawn), ("colours", drawn), ("limits", names)):
        if unknown := [name for name in getattr(plots, key) if name not in known]:
            raise InputError(
                f"plots.{key}: there is no '{unknown[0]}'. {suggestion(unknown[0], known)}"
            )
    for part, axis in plots.axes.items():
        with naming(key_of(part)):
            axis.read()
    for title, other in plots.overlay.items():
        with naming(f"plots.overlay.{title}"):
            has = other.read(analysis.columns.expressions).values
            if not set(shown := analysis.expand(plots.parameters or names)) & set(has):
                raise InputError(
                    f"it has none of {', '.join(shown)}, only {', '.join(has)}. Match them with "
                    "`{chain: ..., rename: {THEIRS: YOURS}}`."
                )


def _check_methods(analysis: Analysis) -> None:
    simulator, simulations = analysis.simulator, analysis.simulations
    if simulator is None and not isinstance(simulations, Imported):
        raise InputError(
            "add the key 'simulator', or existing simulations as {theta: FILE, x: FILE}."
        )
    for method in analysis.involved:
        needs = f"methods: {method.label} needs"
        if method.needs_likelihood and not (simulator and simulator.has_likelihood):
            raise InputError(f"{needs} a likelihood. Add simulator.log_likelihood.")
        if method.needs_simulator and simulator is None:
            raise InputError(f"{needs} a simulator, since it chooses its own simulations.")
        if method.uses_training_set and simulations is None:
            raise InputError(f"{needs} simulations. Add simulations: {{count: 10000}}.")
        if method.uses_training_set and 0 < sum(analysis.counts) < MIN_TRAINING_ROWS:
            raise InputError(
                f"simulations.count: {method.label} needs at least {MIN_TRAINING_ROWS}."
            )
        if method.needs_plain_prior and (
            analysis.prior_section.constraints or isinstance(analysis.prior_section, ChainPrior)
        ):
            raise InputError(
                f"methods: {method.label} takes neither `constraints` nor a chain as its prior. "
                "Use npe, nle or tsnpe."
            )
        method.check()


def _check_priors(analysis: Analysis) -> int:
    """Returns the number of simulations to run."""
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
    return sum(analysis.counts)


def _check_ranges(analysis: Analysis) -> None:
    """That each model is right all over the priors, but for their far tails."""

    def check(simulator: SimulatorOptions | None, section: PriorSection) -> None:
        for probe in probes_of(simulator, section.names):
            probe.check_prior(section.uncorrelated().span(RANGE_DRAWS))
        impossible_share(simulator, section)

    for section in (analysis.training_section, analysis.prior_section):
        check(analysis.simulator, section)
    if analysis.cheap_simulator:
        with naming("pretraining.simulator", always=True):
            check(analysis.cheap_simulator, analysis.pretraining_section)


def _simulations_needed(analysis: Analysis, suite: Suite) -> tuple[int, str]:
    """And another way out than more of them."""
    tests = analysis.diagnostics
    to_split = 2 * suite.held_out(tests)
    if tests.folds == 1 or any(method.always_holds_out for method in analysis.sources):
        return to_split, ", or lower diagnostics.held_out"
    if analysis.folds_of(suite.simulations) > 1:
        return FEWEST_TESTED, ""
    if suite.simulations < FEWEST_FOR_FOLDS:
        return FEWEST_FOR_FOLDS, ""
    return to_split, ", or lower diagnostics.held_out"


def _check_suite(analysis: Analysis, suite: Suite, layout: Layout | None) -> Layout | None:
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
    """A suite may fill a mere part of the prior, since each posterior is tested for lying in it."""
    names, theta = analysis.training_prior.free_names, _prior_draws(analysis)
    for name, values, (low, high) in zip(names, theta.T, suite.reach.T, strict=True):
        margin = SPACINGS_BEYOND_SUITE * (high - low) / suite.simulations
        if values.min() > high + margin or values.max() < low - margin:
            raise InputError(
                f"the prior of {name} lies outside the simulations, which reach from {low:.4g} to "
                f"{high:.4g}. Check its units and its column."
            )


def _prior_draws(analysis: Analysis) -> Array:
    """Of the parameters that vary in the simulations."""
    theta = analysis.prior.draw(PRIOR_DRAWS, np.random.default_rng(0))
    return theta[:, analysis.training_prior.free_columns]


def _check_reach(analysis: Analysis, count: int) -> None:
    """Of the parameters that `new_prior` changes."""
    training, theta = analysis.training_prior, _prior_draws(analysis)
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
