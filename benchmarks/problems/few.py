"""Suites of single rows like the public ones, with exact likelihoods, and cheap models of them."""

import numpy as np

from benchmarks.problems.grouped import COSMOLOGY, Grouped, banded
from cosmili.core.prior import Logarithmic, Normal, Prior, Uniform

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
}
