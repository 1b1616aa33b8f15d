"""The emulator that each probe with `power` needs, which follows from the priors."""

from contextlib import suppress
from typing import Any

import numpy as np

from cosmili.boltzmann.options import Power
from cosmili.boltzmann.ranges import check_served
from cosmili.boltzmann.stored import with_emulator
from cosmili.config.analysis import Analysis
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.sections import found_in
from cosmili.problem.prior_section import PriorSection
from cosmili.simulators.choice import probes_of
from cosmili.simulators.options import SimulatorOptions

# The emulator reaches as far as this many draws of a prior without bounds.
REACH, TRIED_DRAWS = 100_000, 4000


def with_emulators(analysis: Analysis) -> Analysis:
    """The analysis with its emulators chosen. Any fault is left for the checks to report."""
    if not next(found_in(analysis, Power), None):
        return analysis
    changes: dict[str, Any] = {}
    with suppress(InputError):
        if analysis.simulator:
            sections = [analysis.training_section, analysis.prior_section]
            changes["simulator"] = _chosen(analysis.simulator, sections)
        if (cheap := analysis.cheap_simulator) and analysis.pretraining:
            chosen = _chosen(cheap, [analysis.pretraining_section])
            changes["pretraining"] = analysis.pretraining.model_copy(update={"simulator": chosen})
    return analysis.model_copy(update=changes)


def impossible_share(simulator: SimulatorOptions | None, section: PriorSection) -> float:
    """The share of the prior that is left out. Raises InputError if CAMB cannot serve the rest."""
    shares = [0.0]
    for probe in probes_of(simulator, section.names):
        if probe.options.emulated:
            theta = section.uncorrelated().draw(TRIED_DRAWS, np.random.default_rng(0))
            with probe.naming():
                shares.append(check_served(probe.inputs.named(theta)))
    return max(shares)


def _chosen(simulator: SimulatorOptions, sections: list[PriorSection]) -> SimulatorOptions:
    extremes: Array = np.concatenate([each.uncorrelated().span(REACH) for each in sections])
    changed = {}
    for probe in probes_of(simulator, sections[0].names):
        if power := probe.options.emulated:
            power = with_emulator(power, probe.inputs.named(extremes))
            changed[probe.label] = probe.options.model_copy(update={"power": power})
    return simulator.with_probes(changed)
