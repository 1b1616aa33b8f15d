"""SELFI's estimates and filter against pySELFI 2.0, on the same simulations of the Gaussian field.

Usage: python -m benchmarks.accuracy.selfi_peer    (after `pip install --no-deps pyselfi==2.0`)

pySELFI averages only the matched runs for the mean, so here every run is matched.
"""

import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np
from pyselfi.pool import pool
from pyselfi.power_spectrum.prior import power_spectrum_prior
from pyselfi.power_spectrum.selfi import power_spectrum_selfi

from cosmili.config.reading import parse_analysis, read_yaml
from cosmili.methods.selfi.design import PROBES, Design
from cosmili.methods.selfi.expansion import Expansion
from cosmili.methods.selfi.filter import Gaussian, filtered
from cosmili.methods.selfi.smoothness import COSMIC_VARIANCE, smoothness
from cosmili.simulators.probe import Probe

CONFIG = Path(__file__).parents[2] / "config" / "selfi-field.yaml"
RUNS, AMPLITUDE, LENGTH = 100, 0.05, 0.015


class Replay:
    """A black box that hands pySELFI the simulations that are already made."""

    def __init__(self, centre: np.ndarray, stepped: np.ndarray) -> None:
        self.P = centre.shape[1]
        self._by_direction = [centre, *stepped[PROBES:].reshape(RUNS, -1, self.P).swapaxes(0, 1)]

    def compute_pool(self, theta: np.ndarray, d: int, pool_fname: str, N: int) -> pool:
        filled = pool(pool_fname, N)
        for row in [] if filled.finished else self._by_direction[d]:
            filled.add_sim(row)
        filled.save()
        return filled


analysis = parse_analysis(
    read_yaml(CONFIG) | {"selfi": {"runs": RUNS, "seeds": RUNS}}, CONFIG.parent
)
design = Design(analysis.simulator, analysis.priors, analysis.selfi, analysis.seed)
simulator, k = analysis.simulator.build(design.names), design.support.wavenumbers
data = [simulator.simulate(*design.rows(name, range(n))) for name, n in design.counts.items()]
x = (
    Probe.whole(analysis.simulator, analysis.names)
    .build()
    .simulate(np.array([analysis.observations["first"].true_values(analysis)]), [0])[0]
)

started = time.process_time()
expansion = Expansion.of(design, *data)
prior = Gaussian(np.zeros(len(k)), smoothness(design.support, AMPLITUDE, LENGTH))
ours = filtered(prior, expansion.white_gradient, np.eye(len(x)), expansion.white_residual(x))
our_seconds = time.process_time() - started

with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
    its_prior = power_spectrum_prior(k, design.point, AMPLITUDE, LENGTH, COSMIC_VARIANCE)
    files = f"{folder}/selfi.h5", f"{folder}/pool", ".h5"
    peer = power_spectrum_selfi(*files, its_prior, Replay(*data), design.point, RUNS, RUNS, 0.01, x)
    peer.run_simulations()
    started = time.process_time()
    peer.compute_prior()
    peer.compute_likelihood()
    peer.compute_posterior()
    its_seconds = time.process_time() - started

print(f"mean: within {np.abs(1 + ours.mean - peer.posterior.mean).max():.1e}")
print(f"covariance: within {np.abs(ours.covariance - peer.posterior.covariance).max():.1e}")
print(f"widths: within {np.abs(ours.sd - np.sqrt(peer.posterior.covariance.diagonal())).max():.1e}")
print(f"CPU seconds: ours {our_seconds:.3f}, pySELFI {its_seconds:.3f}")
