"""CAMB itself at some draws from the posteriors of a batch, against its emulator."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from cosmili.boltzmann.camb_run import run_camb
from cosmili.boltzmann.options import Power, with_usual_neutrinos
from cosmili.boltzmann.ranges import is_served
from cosmili.boltzmann.stored import read_about
from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.prior import Prior
from cosmili.core.seeds import derive_rng
from cosmili.cosmology.parameters import COSMOLOGY, is_physical, names_in
from cosmili.diagnostics.theory import SPREAD, check_theory
from cosmili.problem.model import Model
from cosmili.problem.prior_section import PriorSection
from cosmili.sampling.weights import systematic_resample
from cosmili.simulators.choice import probes_of
from cosmili.simulators.lensing.spectra_options import SpectraOptions
from cosmili.simulators.own.pool import Workers
from cosmili.simulators.probe import Probe
from cosmili.storage.atomic import write_json
from cosmili.storage.chains import chain_file
from cosmili.tasks.emulate import TIME_LIMIT

DRAWS, DRAWS_FOR_EDGES = 12, 2000
# Others than the emulator's, and twice as many, so that its interpolation is tested too.
REDSHIFTS = np.expm1(np.linspace(0, np.log(9), 25))


def compare_with_camb(
    output: Path,
    *,
    posteriors: Path,
    observations: list[str],
    model: Model,
    prior: PriorSection,
    seed: int,
) -> None:
    rng, built = derive_rng(seed, "theory"), prior.build()
    chains = [Chain.load(posteriors / chain_file(name)) for name in observations]
    draws = [
        rng.permutation(c.theta[systematic_resample(c.weights, DRAWS_FOR_EDGES, rng)])
        for c in chains
    ]
    theta = np.concatenate([each[: -(-DRAWS // len(draws))] for each in draws])
    probes = probes_of(model.options, model.names)
    beyond = max(_share_beyond(probes, each, built) for each in draws)
    write_json(output, check_theory(distances_from_camb(probes, theta), beyond).stored())


def distances_from_camb(probes: list[Probe], theta: Array) -> Array:
    """The χ² between the data of CAMB and of its emulator at each row, or NaN if either fails."""
    emulated = [(probe, power) for probe in probes if (power := probe.options.emulated)]
    found: dict[str, list[Array | None]] = {}
    # All runs come first, since their processes should be forked before JAX has started.
    spectra = [_spectra(power, probe.inputs.named(theta), found) for probe, power in emulated]
    total = np.zeros(len(theta))
    for (probe, _), rows in zip(emulated, spectra, strict=True):
        distance = _distance(probe)
        pairs = zip(probe.inputs(theta), rows, strict=True)
        total += [np.nan if row is None else distance(at, row) for at, row in pairs]
    return total


def _spectra(
    power: Power, given: dict[str, Array], found: dict[str, list[Array | None]]
) -> list[Array | None]:
    """Probes with the same cosmology and model share them, through `found`."""
    used = {n: v for n, v in given.items() if n in (*names_in(*COSMOLOGY), power.feedback)}
    if (key := repr([power.model, {n: v.tolist() for n, v in used.items()}])) not in found:
        values, count = with_usual_neutrinos(used), len(next(iter(given.values())))
        columns = {name: np.broadcast_to(each, count) for name, each in values.items()}
        workers = Workers(partial(run_camb, power, redshifts=REDSHIFTS), TIME_LIMIT, 1)
        results = workers([({n: c[[row]] for n, c in columns.items()},) for row in range(count)])
        found[key] = [each[0] if isinstance(each, np.ndarray) else None for each in results]
    return found[key]


def _distance(probe: Probe) -> Callable[[Array, Array], float]:
    assert isinstance(probe.options, SpectraOptions)
    model = probe.options.model(names := probe.inputs.names)
    import jax

    from cosmili.boltzmann.emulator import camb_universe

    @jax.jit
    def distance(theta: jax.Array, row: Array) -> jax.Array:
        given = dict(zip(names, theta, strict=True))
        return model.distance_from(theta, camb_universe(given, row, REDSHIFTS))

    return lambda theta, row: float(distance(theta, row))


def _share_beyond(probes: list[Probe], theta: Array, prior: Prior) -> float:
    spread = theta.mean(axis=0) + SPREAD * (theta - theta.mean(axis=0))
    beyond = np.zeros(len(theta), dtype=bool)
    for probe in probes:
        if power := probe.options.emulated:
            with np.errstate(all="ignore"):
                values = with_usual_neutrinos(probe.inputs.named(spread))
            beyond |= is_physical(values) > is_served(read_about(power.path)["box"], values)
    return float(np.mean(beyond & prior.contains(spread)))
