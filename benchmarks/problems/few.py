"""Suites of single rows like the public ones, with exact likelihoods, and cheap models of them."""

from dataclasses import replace

import numpy as np

from benchmarks.problems.grouped import COSMOLOGY, Grouped, banded
from cosmili.core.marginals import Logarithmic, Normal, Uniform
from cosmili.core.prior import Prior

ELL = np.linspace(100, 1990, 64)
K = 2 * np.pi / 1000 * (np.arange(79) + 1.4)


def _power(theta, nonlinear=1.0):
    """BBKS with acoustic wiggles and a one-halo term, as a logarithm."""
    matter, baryons, h, tilt, sigma8 = theta.T[..., None]

    def linear(k):
        q = k / (matter * h * np.exp(-baryons * (1 + np.sqrt(2 * h) / matter)))
        poly = 1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4
        return k**tilt * (np.log1p(2.34 * q) / (2.34 * q)) ** 2 / np.sqrt(poly)

    horizon = 100 * (h / 0.67) * (matter * h**2 / 0.14) ** -0.25 * (baryons * h**2 / 0.022) ** -0.1
    wiggles = 1 + 0.4 * baryons / matter * np.sin(K * horizon) * np.exp(-((K / 0.2) ** 1.4))
    power = 3000 * (sigma8 / 0.8) ** 2 * linear(K) / linear(0.18) * wiggles
    halos = 400 * (sigma8 / 0.8) ** 4 * (matter / 0.3) ** -0.3 * K**2 / (0.02 + K**2)
    return np.log(power + nonlinear * halos)


def _galaxies(theta, feedback=1.0):
    mass, (matter, sigma8, sn1, agn1, sn2, agn2) = np.linspace(0, 1, 30), theta.T[..., None]
    halos = np.log(matter) - 2.5 * mass - np.exp(3 * (mass - 1)) * (0.8 / sigma8) ** 2
    winds = 0.6 * np.log1p(sn1 * sn2 ** (2 * mass) * (0.3 / matter) ** 0.5) * np.exp(-2 * mass)
    jets = 0.3 * np.tanh(agn1 / (1 + sn1)) * np.exp(-(((mass - 0.7 - 0.1 * agn2) / 0.2) ** 2))
    return 10 + halos - feedback * (winds + jets)


def _ridges(theta, size=1.0):
    rng = np.random.default_rng(1)
    hidden = np.tanh(theta @ rng.normal(size=(5, 8)) * 0.45 + 0.5 * rng.normal(size=8))
    return hidden @ rng.normal(size=(8, 40)) + (1 - size) * np.sin(theta[:, :1] + np.arange(40))


def _bands(theta, alignments=1.0):
    ell, (matter, sigma8, w, ia, m) = np.linspace(0, 1, 36), theta.T[..., None]
    shear = (sigma8 / 0.8) ** (2 + ell) * (matter / 0.3) ** (1.3 + 0.5 * np.sin(4 * ell))
    shear = shear * np.exp(0.3 * (w + 1) * np.cos(7 * ell) - ell)
    return (1 + m) ** 2 * (shear - alignments * 0.1 * ia * np.sqrt(shear) * np.cos(2 * ell) ** 2)


def _forest(theta, resolution=0.0, tilt=0.0):
    """Flux power at three redshifts, with a thermal cutoff, as a logarithm."""
    k, growth = np.tile(np.geomspace(0.1, 3, 20), 3), np.repeat([0.8, 1, 1.25], 20)
    amplitude, slope, heat, gamma, depth = theta.T[..., None]
    tau = depth * growth**3.2
    bias = tau * np.exp(-tau) * (2 - 0.7 * (gamma - 1)) / (1 + 0.8 * amplitude * tau / growth)
    cutoff = k**2 * (0.08 * heat * (1 + tau) ** (1 - gamma) + resolution)
    boost = 1 + amplitude / growth**2 * k**1.2 / (1 + 0.5 * k * np.sqrt(heat))
    return np.log(amplitude * bias**2 * boost) + (slope + 1.6 + tilt) * np.log(k) - cutoff


def _peak_counts(theta, smoothing=1.0):
    """Peaks by height in three source bins."""
    height, depth = np.tile(np.linspace(-1, 4, 15), 3), np.repeat([0.6, 1, 1.4], 15)
    matter, sigma8, w, h, ia, baryons = theta.T[..., None]
    signal = depth * sigma8 / 0.8 * (matter / 0.3) ** (0.5 + 0.1 * depth) * (-w) ** (0.15 * depth)
    signal = smoothing * signal * (h / 0.7) ** 0.2 * (1 - 0.08 * ia / depth**2)
    width = np.sqrt(1 + 0.5 * signal**2)
    tail = 0.1 * signal * np.logaddexp(0, height) ** 2 * (1 - 0.1 * baryons * np.tanh(height))
    return 4000 / width * np.exp(-((height - 1) ** 2) / (2 * width**2) + tail / width)


def _multipoles(theta, damping=1.0, shot=0.0):
    """The monopole and quadrupole of galaxies, dilated along and across the line of sight."""
    along, across, bias, rate, dispersion = theta.T[..., None, None]
    (mu, weights), k = np.polynomial.legendre.leggauss(4), np.linspace(0.02, 0.25, 25)[:, None]
    true_k = k * np.sqrt((mu / along) ** 2 + (1 - mu**2) / across**2)
    wiggles = 1 + 0.08 * np.sin(105 * true_k) * np.exp(-((6 * damping * true_k) ** 2))
    power = wiggles / (1 + (true_k / 0.05) ** 1.5) * (bias + rate * mu**2) ** 2
    power = power / (1 + (damping * dispersion * k * mu) ** 2) + shot
    return np.hstack([power @ weights / 2, power @ (weights * (3 * mu**2 - 1)) * 1.25]) * np.tile(
        1 + (k.T / 0.05) ** 1.5, 2
    )


def _cmb(theta, lensing=1.0, beam=0.0):
    """Acoustic peaks with baryon loading, damping and a foreground."""
    amplitude, tilt, baryons, dark, h, dust = theta.T[..., None]
    spacing = (
        300 * (h / 0.68) ** -0.2 * ((dark + baryons) / 0.142) ** -0.15 * (baryons / 0.022) ** 0.06
    )
    phase, load = np.pi * (ELL / spacing + 0.27), 6 * baryons
    contrast = 0.5 * np.exp(-lensing * (ELL / 1800) ** 2 * dark / 0.12)
    peaks = 1 + contrast * (np.cos(2 * phase) - 4 * load * np.cos(phase))
    envelope = np.exp(-((ELL / (1300 * (baryons / 0.022) ** 0.25)) ** 1.3) * (1 + beam))
    driving = 1 + 2 * ELL / (ELL + 1500 * dark)
    return (
        np.exp(amplitude - 3) * (ELL / 700) ** (tilt - 1) * peaks * envelope * driving
        + 0.05 * dust * (ELL / 1000) ** 2
    )


def _log_uniform(low, high):
    return Logarithmic(Uniform(*np.log([low, high])))


MODES = np.sqrt(2 / (4 * np.pi * (np.arange(79) + 1.4) ** 2))
QUIJOTE = {
    "Omega_m": Uniform(0.1, 0.5),
    "Omega_b": Uniform(0.03, 0.07),
    "h": Uniform(0.5, 0.9),
    "n_s": Uniform(0.8, 1.2),
    "sigma8": Uniform(0.6, 1.0),
}
FEEDBACK = {
    "A_SN1": _log_uniform(0.25, 4),
    "A_AGN1": _log_uniform(0.25, 4),
    "A_SN2": _log_uniform(0.5, 2),
    "A_AGN2": _log_uniform(0.5, 2),
}
NUISANCES = {"w": Uniform(-1.5, -0.5), "A_IA": Uniform(-2, 2), "m": Normal(0, 0.03)}


def _single(prior, mean, noise, **more):
    return Grouped(Prior(prior), mean, 0 * noise, noise, rows=1, **more)


# These shaped the defaults.
TUNED = {
    "power": _single(
        QUIJOTE,
        _power,
        np.diag(MODES**2) + 0.01**2 * banded(79, 0.9) * np.outer(K, K) / 0.1,
        logarithmic=True,
    ),
    "galaxies": _single(
        COSMOLOGY | FEEDBACK, _galaxies, 0.04**2 * banded(30, 0.6), logarithmic=True
    ),
    "ridges": _single({f"p{i}": Normal(0, 1) for i in range(5)}, _ridges, 0.2**2 * np.eye(40)),
    "bands": _single(
        COSMOLOGY | NUISANCES,
        _bands,
        0.05**2 * banded(36, 0.3),
        size=lambda theta: 0.3 + np.abs(_bands(theta)),
    ),
    "forest": _single(
        {
            "amplitude": Uniform(0.2, 0.6),
            "slope": Uniform(-2.5, -2.1),
            "heat": _log_uniform(0.5, 2.5),
            "gamma": Uniform(1.0, 1.8),
            "depth": Normal(0.4, 0.05),
        },
        _forest,
        0.015**2
        * (np.kron(np.eye(3), banded(20, 0.5)) + 0.5 * np.kron(np.eye(3), np.ones((20, 20)))),
        logarithmic=True,
    ),
    "peaks": _single(
        COSMOLOGY
        | {
            "w": Uniform(-1.5, -0.6),
            "h": Uniform(0.6, 0.8),
            "A_IA": Uniform(-2, 2),
            "baryons": Uniform(0, 2),
        },
        _peak_counts,
        0.3**2 * np.kron(banded(3, 0.4), banded(15, -0.2)),
        size=lambda theta: np.sqrt(_peak_counts(theta)),
    ),
}
# These were written afterwards, and shaped none.
UNSEEN = {
    "multipoles": _single(
        {
            "along": Uniform(0.85, 1.15),
            "across": Uniform(0.85, 1.15),
            "bias": Uniform(1.2, 2.5),
            "rate": Uniform(0.4, 1.0),
            "dispersion": Uniform(2, 7),
        },
        _multipoles,
        np.kron([[1, 0.8], [0.8, 6]], np.diag(np.linspace(0.02, 0.25, 25) ** -2)) * 0.003**2,
        size=lambda theta: (theta[:, 2:3] / 1.8) ** 2,
    ),
    "cmb": _single(
        {
            "log_A": Uniform(2.9, 3.2),
            "n_s": Uniform(0.9, 1.02),
            "omega_b": Uniform(0.019, 0.025),
            "omega_c": Uniform(0.1, 0.14),
            "h": Uniform(0.62, 0.74),
            "dust": _log_uniform(0.3, 3),
        },
        _cmb,
        banded(64, 0.25) * np.outer(*2 * [np.sqrt(2 / (30 * ELL))]),
        size=_cmb,
    ),
}
PROBLEMS = TUNED | UNSEEN
_CHEAP_MEANS = {
    "power": lambda theta: _power(theta, nonlinear=0.7),
    "galaxies": lambda theta: _galaxies(theta, feedback=0.7) + 0.1,
    "ridges": lambda theta: _ridges(theta, size=0.3),
    "bands": lambda theta: 1.2 * _bands(theta, alignments=0.5),
    "forest": lambda theta: _forest(theta, resolution=0.02, tilt=0.05),
    "peaks": lambda theta: _peak_counts(theta, smoothing=0.7),
    "cmb": lambda theta: _cmb(theta, lensing=0.5, beam=0.03),
    "multipoles": lambda theta: _multipoles(theta, damping=0.8, shot=0.03),
}


def cheap_model(name, *, useless=False):
    """With some of the physics wrong or, if `useless`, with the parameters in another order."""
    problem = PROBLEMS[name]
    if not useless:
        return replace(problem, mean=_CHEAP_MEANS[name])
    prior = problem.prior
    return replace(
        problem, mean=lambda t: problem.mean(prior.from_latent(-np.roll(prior.to_latent(t), 1, 1)))
    )
