"""From spectra at a few multipoles to the data vector. Every statistic is a constant matrix."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.fft import fht
from scipy.interpolate import CubicSpline
from scipy.special import j1, jv

from cosmili.core.arrays import Array
from cosmili.cosmology.grids import FocusedGrid, spline_basis
from cosmili.readers.surveys.survey import FAMILIES, Entry, Statistic, tracers_of
from cosmili.simulators.lensing.cosebis import cosebi_filters
from cosmili.simulators.lensing.settings import Apodisation, Range

ARCMIN = np.pi / 10800
BESSEL_ORDER = {"xi+": 0, "xi-": 4, "gammat": 2, "wtheta": 0}
QUADRUPOLE = 2.0
ACOUSTIC_MULTIPOLE = 150  # around which the spectra have wiggles
# Far wider than any survey's scales, as the fast Hankel transform takes its input to be periodic.
HANKEL_LOG_ELL = np.linspace(np.log(1e-3), np.log(1e12), 8192)


class Projection:
    """`matrix[i] @ C` is entry i, where C is its pair's Limber integral at the multipoles `ell`."""

    def __init__(self, entries: Sequence[Entry], angles: Range | None, resolution: float) -> None:
        """`angles` are those that band powers or COSEBIs were measured over."""
        self._angles = angles
        self.ell = _multipoles(entries, angles, resolution)
        self._correlation, row = cache(self._transformed), cache(self._row)
        self.matrix = np.array([row(entry.without_pair()) for entry in entries])

    def _row(self, entry: Entry) -> Array:
        if entry.statistic == "bandpower":
            return self._band_power(entry)
        if entry.statistic == "cosebis":
            return self._cosebi(int(entry.scale))
        scales, weights = entry.samples()
        if entry.statistic in FAMILIES["cl"]:
            return weights @ self.spectrum(scales, entry.statistic)
        return weights @ self._correlation(entry.statistic)(np.log(scales * ARCMIN))

    def spectrum(self, ell: Array, statistic: Statistic = "cl") -> Array:
        """The matrix that gives C at any ℓ: a spline of ℓC, and a spin factor for each shear."""
        inside = np.clip(ell, self.ell[0], self.ell[-1])
        basis = spline_basis(np.log(self.ell))(np.log(inside)) if len(self.ell) > 1 else 1.0
        spin = np.maximum(ell - 1, 0) * ell * (ell + 1) * (ell + 2) / (ell + 0.5) ** 4
        spin **= tracers_of(statistic).count("shear") / 2
        tail = (inside / np.maximum(ell, inside)) ** 2
        return (spin * tail / inside)[:, None] * basis * self.ell

    def _transformed(self, statistic: Statistic) -> CubicSpline:
        """ξ(θ) = ∫ dℓ ℓ J(ℓθ) C(ℓ) / 2π, as a function of ln θ."""
        ell, log_theta = np.exp(HANKEL_LOG_ELL), -HANKEL_LOG_ELL[::-1]
        # The flat sky has multipoles that the sphere lacks. As in pyccl, C is constant there.
        integrand = self.spectrum(np.maximum(ell, QUADRUPOLE), statistic).T * ell
        transform = fht(integrand, log_theta[1] - log_theta[0], BESSEL_ORDER[statistic])
        return CubicSpline(log_theta, (transform / (2 * np.pi * np.exp(log_theta))).T)

    def _cosebi(self, mode: int) -> Array:
        assert self._angles is not None
        angles, weights = cosebi_filters(self._angles.min * ARCMIN, self._angles.max * ARCMIN, mode)
        return weights[-1] @ self._correlation("xi+")(np.log(angles))

    def _band_power(self, entry: Entry) -> Array:
        """The E-mode band power of Joachimi et al. 2021 (arXiv:2007.01844), close to ℓ²C(ℓ):

        P = π / ln(ℓ₂/ℓ₁) ∫ d ln θ T(θ) Σ± ξ±(θ) [G±(ℓ₂θ) − G±(ℓ₁θ)]
        """
        assert isinstance(self._angles, Apodisation)
        assert entry.edges is not None
        low, high = np.log(np.array([self._angles.min, self._angles.max]) * ARCMIN)
        width = self._angles.width
        log_theta, step = np.linspace(low - width / 2, high + width / 2, 4000, retstep=True)
        ramp = np.minimum(log_theta - low, high - log_theta) / width + 0.5
        taper = np.sin(np.pi / 2 * np.minimum(ramp, 1)) ** 2
        y = np.outer(entry.edges, np.exp(log_theta))
        primitives: dict[Statistic, Array] = {
            "xi+": y * j1(y),
            "xi-": (y - 8 / y) * j1(y) - 8 * jv(2, y),
        }
        integral = sum(
            (taper * (upper - lower) * step) @ self._correlation(name)(log_theta)
            for name, (lower, upper) in primitives.items()
        )
        return np.pi / np.log(entry.edges[1] / entry.edges[0]) * integral


def _multipoles(entries: Sequence[Entry], angles: Range | None, resolution: float) -> Array:
    """Where to evaluate the Limber integral: densely where the entries are sensitive."""
    low, high = np.transpose([_sensitive_range(entry, angles) for entry in entries])
    first, last = max(low.min(), QUADRUPOLE), max(high.max(), 2 * QUADRUPOLE)
    harmonic = all(entry.statistic in FAMILIES["cl"] for entry in entries)
    ends = (first / 1.2, last * 1.2) if harmonic else (max(first / 30, QUADRUPOLE), last * 30)
    focus = float(np.clip(ACOUSTIC_MULTIPOLE, first, last))
    # Correlations resolve the acoustic peak, so they need every wiggle that makes it up.
    fine = 0.17 if harmonic or entries[0].statistic == "bandpower" else 0.11
    grid = FocusedGrid(*ends, focus, 1.6, fine / resolution, coarse=0.9 / resolution).nodes
    if np.array_equal(low, high) and len(asked := np.unique(low)) <= len(grid):
        return asked
    return grid


def _sensitive_range(entry: Entry, angles: Range | None) -> tuple[float, float]:
    if entry.statistic == "cosebis" and angles:
        return 1 / (angles.max * ARCMIN), (3 + entry.scale) / (angles.min * ARCMIN)
    low, high = entry.extent
    if entry.statistic in BESSEL_ORDER:
        peak = 1 + BESSEL_ORDER[entry.statistic]
        return peak / (high * ARCMIN), 3 * peak / (low * ARCMIN)
    return low, high
