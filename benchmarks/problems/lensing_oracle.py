"""The lensing simulator's model, computed independently by pyccl. The tests use it too."""

from functools import cache
from itertools import combinations_with_replacement, groupby

import numpy as np
import pyccl
from scipy.integrate import simpson
from scipy.interpolate import CubicSpline
from scipy.special import j0, jv

ORDERS, HANKEL_POINTS = {"xi+": 0, "xi-": 4, "gammat": 2, "wtheta": 0}, np.linspace(0, 400, 16001)
PLANCK = {"Omega_c": 0.2589, "Omega_b": 0.0486, "h": 0.6774, "n_s": 0.9667, "sigma8": 0.8159}

# pyccl's halofit fails if it finds no nonlinear scale at any tabulated time, so stop at z = 7.3.
pyccl.spline_params.A_SPLINE_MINLOG_PK, pyccl.spline_params.A_SPLINE_MIN_PK = 0.12, 0.14
pyccl.spline_params.A_SPLINE_NLOG_PK = 3
pyccl.gsl_params.INTEGRATION_LIMBER_EPSREL = 1e-5


def cosmology(*, k_max=1e4, **given):
    """pyccl extrapolates beyond `k_max`. Its default of 50 per Mpc costs 0.4% at a low sigma8."""
    pyccl.spline_params.K_MAX_SPLINE, pyccl.spline_params.K_MAX = k_max, max(10 * k_max, 1e3)
    return pyccl.Cosmology(
        **(PLANCK | given),
        T_CMB=2.726,
        Omega_g=0,
        Neff=0,
        transfer_function="eisenstein_hu",
        matter_power_spectrum="halofit",
    )


def spectra(cosmo, z, densities, ell, *, A_IA=0.0, eta_IA=0.0):
    """C(ℓ) of every pair of bins, in the order 1-1, 1-2, ..., of shape (pairs, multipoles)."""
    alignment = (z, A_IA * ((1 + z) / 1.62) ** eta_IA) if A_IA else None
    tracers = [pyccl.WeakLensingTracer(cosmo, dndz=(z, n), ia_bias=alignment) for n in densities]
    return np.array(
        [
            pyccl.angular_cl(cosmo, first, second, ell)
            for index, first in enumerate(tracers)
            for second in tracers[index:]
        ]
    )


def with_counts(cosmo, z, sources, lenses, bias, entries, **alignment):
    """Any of 3x2pt's spectra and correlations, for each of the survey's entries."""
    amplitude = alignment.get("A_IA", 0) * ((1 + z) / 1.62) ** alignment.get("eta_IA", 0)
    tracers = {
        "shear": [
            pyccl.WeakLensingTracer(cosmo, dndz=(z, n), ia_bias=(z, amplitude)) for n in sources
        ],
        "counts": [
            pyccl.NumberCountsTracer(cosmo, has_rsd=False, dndz=(z, n), bias=(z, b + 0 * z))
            for n, b in zip(lenses, bias, strict=True)
        ],
    }
    # Dense across the acoustic peaks, which clustering sees sharply.
    ell = np.r_[np.geomspace(2, 2000, 160), np.geomspace(2000, 3e5, 30)[1:]]

    @cache
    def spectrum(kinds, pair):
        return pyccl.angular_cl(
            cosmo, *(tracers[k][n] for k, n in zip(kinds, pair, strict=True)), ell
        )

    def value(entry):
        cl = spectrum(entry.tracers, entry.pair)
        if entry.statistic.startswith("cl"):
            return CubicSpline(np.log(ell), cl)(np.log(entry.scale))
        return quadrature(cosmo, ell, cl, np.array([entry.scale]), entry.statistic)[0]

    return np.array([value(entry) for entry in entries])


def fftlog(cosmo, ell, cl, arcmin, statistic):
    kind = {"xi+": "GG+", "xi-": "GG-"}[statistic]
    return pyccl.correlation(cosmo, ell=ell, C_ell=cl, theta=arcmin / 60, type=kind)


def quadrature(cosmo, ell, cl, arcmin, statistic):
    """The Hankel transform by Simpson's rule in ℓθ. Slower than pyccl's, but more precise."""
    x, theta = HANKEL_POINTS, np.deg2rad(arcmin / 60)[:, None]
    kernel = _damped_bessel(ORDERS[statistic])
    spectrum = CubicSpline(np.log(ell), cl)(np.log(np.clip(x / theta, ell[0], ell[-1])))
    return simpson(kernel * spectrum / theta**2, x=x) / (2 * np.pi)


@cache
def _damped_bessel(order):
    return HANKEL_POINTS * jv(order, HANKEL_POINTS) * np.exp(-((HANKEL_POINTS / 200) ** 4))


def correlations(cosmo, z, densities, entries, transform=fftlog, **alignment):
    """ξ± for each of the survey's entries."""
    ell = np.geomspace(2, 3e5, 140)
    pairs = list(combinations_with_replacement(range(len(densities)), 2))
    cl = dict(zip(pairs, spectra(cosmo, z, densities, ell, **alignment), strict=True))
    return np.concatenate(
        [
            transform(cosmo, ell, cl[pair], np.array([entry.scale for entry in group]), statistic)
            for (statistic, pair), group in groupby(entries, lambda e: (e.statistic, e.pair))
        ]
    )


def band_powers(cosmo, z, densities, edges, **alignment):
    """KiDS band powers, of shape (pairs, bands)."""
    ell = np.geomspace(2, 1e5, 120)
    fine, windows = band_windows(tuple(edges))
    cl = CubicSpline(np.log(ell), ell * spectra(cosmo, z, densities, ell, **alignment), axis=1)
    return cl(np.log(fine)) / fine @ windows.T


@cache
def band_windows(edges):
    """Multipoles and weights, by direct quadrature over 0.5′ to 300′ with ramps 0.5 wide."""
    log_arcmin = np.linspace(np.log(0.5) - 0.25, np.log(300) + 0.25, 1500)
    ramp = np.clip(np.minimum(log_arcmin - log_arcmin[0], log_arcmin[-1] - log_arcmin) / 0.5, 0, 1)
    weight = np.sin(np.pi / 2 * ramp) ** 2 * (log_arcmin[1] - log_arcmin[0])
    theta, ell = np.deg2rad(np.exp(log_arcmin) / 60), np.geomspace(2, 1e5, 2000)
    y, x = np.outer(edges, theta), np.outer(theta, ell)
    plus = np.diff(y * jv(1, y), axis=0) * weight
    minus = np.diff((y - 8 / y) * jv(1, y) - 8 * jv(2, y), axis=0) * weight
    resolved = np.exp(-((x / 450) ** 8))  # faster oscillations cancel, but would alias
    windows = (
        (plus @ (j0(x) * resolved) + minus @ (jv(4, x) * resolved))
        * ell**2
        * np.log(ell[1] / ell[0])
    )
    return ell, windows / (2 * np.diff(np.log(edges)))[:, None]


def shifted(bins, z, shifts):
    """Tabulated distributions at z − δz."""
    return [
        np.interp(z - shift, *_padded(each.z, each.density))
        for each, shift in zip(bins, shifts, strict=True)
    ]


def _padded(z, density):
    half = (z[1] - z[0]) / 2
    return np.r_[z[0] - half, z, z[-1] + half], np.r_[0, density, 0]
