"""Checks that span sections of the config or read its files, made before any job starts."""

from cosmili.config.analysis import Analysis
from cosmili.config.data import check_data, check_observations
from cosmili.config.pretraining import check_pretraining, pretraining_layout
from cosmili.config.priors import (
    check_constraints,
    check_priors,
    check_ranges,
    check_reach,
)
from cosmili.config.training_set import check_folds, check_suite
from cosmili.core.errors import InputError, naming, suggestion
from cosmili.core.parts import Layout
from cosmili.problem.new_prior import ChainPrior
from cosmili.problem.parameters import MAX_PARAMETERS
from cosmili.problem.simulations import Imported
from cosmili.problem.suite import Suite
from cosmili.readers.files import awaits_download
from cosmili.report.axis import key_of
from cosmili.simulators.probe import Probe

MIN_TRAINING_ROWS = 5


def check_analysis(analysis: Analysis) -> Layout | None:
    """Raises InputError at the first fault, or returns the layout of a simulation.

    The layout is None if only a download or a trial run can tell it.
    """
    _check_names(analysis)
    check_constraints(analysis)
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
    check_ranges(analysis)
    if awaits_download(analysis):
        return None
    check_priors(analysis)
    count = sum(analysis.counts)
    if isinstance(analysis.simulations, Imported):
        with naming("simulations"):
            suite = Suite(analysis.simulations, analysis.training_prior, analysis.unstored or ())
            layout, count = check_suite(analysis, suite, layout), suite.simulations
    if analysis.uses_training_set:
        check_folds(analysis, count)
    pretraining_layout(analysis)
    if analysis.uses_training_set and analysis.new_prior:
        with naming("new_prior"):
            check_reach(analysis, count)
    check_observations(analysis, layout)
    _check_plots(analysis)
    return layout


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
