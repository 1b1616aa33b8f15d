"""Checks of the data's parts and statistics, against the observations and the methods."""

import numpy as np

from cosmili.config.analysis import Analysis
from cosmili.config.pretraining import pretraining_layout
from cosmili.core.errors import InputError, naming
from cosmili.core.parts import WHOLE, Layout, missing_part
from cosmili.problem.observer import Observer, check_finite
from cosmili.problem.shapes import Shapes
from cosmili.problem.simulations import check_same_shape
from cosmili.report.axis import check_axes
from cosmili.simulators.own.options import OwnOptions


def check_data(analysis: Analysis) -> None:
    """Checks `unstored` and the methods' data, as far as is possible before the parts are known."""
    plan = analysis.data_plan
    for simulator in filter(None, [analysis.simulator, analysis.cheap_simulator]):
        if analysis.unstored and not (isinstance(simulator, OwnOptions) or simulator.map_part):
            raise InputError("unstored: this simulator's data are small, and always stored.")
    for method in analysis.involved:
        if method.recipe or not method.needs_likelihood:
            continue
        needs = f"methods: {method.label} uses the simulator's likelihood, which is of all its data"
        if plan.unstored:
            raise InputError(f"{needs}, but they are `unstored`. Remove either.")
        if plan.cut and not method.options.data:
            raise InputError(
                f"{needs}, and cannot follow a `select`. Cut them in the simulator and its "
                "likelihood. Or, to use them uncut, give it all the parts as `data` in a variant."
            )


def check_observations(analysis: Analysis, layout: Layout | None) -> None:
    """Checks the given data, without computing a statistic, against any known `layout`."""
    simulator, given = analysis.simulator, analysis.observations.items()
    observer = Observer.of(analysis.data_plan, layout, simulator) if layout else None
    if observer:
        check_shape(analysis, observer.shapes)
    for name, observation in ((n, each) for n, each in given if not each.is_mock):
        with naming(f"observations.{name}"):
            if observer:
                parts = observer.read(observation)
                for method in analysis.sources:
                    observer.check(method.recipe, parts)
            elif analysis.statistics or observation.may_be_parts:
                continue
            else:
                whole = np.atleast_1d(observation.read(simulator)[WHOLE].squeeze())
                parts = {WHOLE: simulator.cut(whole) if simulator else whole}
                check_finite(parts[WHOLE])
            only = layout and len(layout.shapes) == 1 and next(iter(layout.shapes))
            for probe in analysis.probes:
                x = parts.get(probe.label or only or WHOLE)
                if x is not None and np.isfinite(x).all():
                    probe.options.check_observation(x, probe.inputs.names)
        # Data that are given tell the size even if the simulator cannot yet.
        for method in analysis.sources if not observer and parts[WHOLE].ndim == 1 else ():
            method.check_layout(Layout.whole(parts[WHOLE].shape))


def check_shape(analysis: Analysis, shapes: Shapes) -> None:
    """Checks all that depends on the shapes of a simulation, once those are known."""
    for method in analysis.involved:
        with naming(f"{method.config_key}.data"):
            layout, data = shapes.seen_by(method.recipe), method.options.data
            if method.needs_likelihood and data and set(data) != shapes.stored.shapes.keys():
                raise InputError(
                    f"the simulator's likelihood is of {', '.join(shapes.stored.shapes)} together, "
                    "and of no other data."
                )
        if layout:
            method.check_layout(layout)
    for name in analysis.symmetries if isinstance(analysis.symmetries, dict) else ():
        if name not in shapes.every:
            raise InputError(f"symmetries: {missing_part(name, shapes.every)}")
    check_axes(analysis.plots.axes, shapes.raw, shapes.every)
    if (cheap := pretraining_layout(analysis)) and not analysis.data_plan.unstored:
        check_same_shape(cheap, shapes.stored)
