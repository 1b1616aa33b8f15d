"""The lensing simulator against pyccl.

python -m benchmarks.accuracy.lensing [tutorial] [w0wa] [kids] [des] [counts] [--draws N]
"""

import argparse
from functools import partial

import jax
import numpy as np
import pyccl
from scipy.stats import qmc

from benchmarks.problems import lensing_oracle as oracle
from benchmarks.problems.lensing_examples import example
from cosmili.core.jax_setup import configure_jax
from cosmili.simulators.lensing.assembly import assemble
from cosmili.simulators.lensing.model import LensingModel
from cosmili.simulators.lensing.options import LensingOptions

COSMOLOGY = {
    "Omega_c": (0.1, 0.6),
    "sigma8": (0.5, 1.1),
    "Omega_b": (0.03, 0.06),
    "h": (0.6, 0.85),
    "n_s": (0.84, 1.1),
}


def compare(title, options, box, draws, reference):
    """Print the worst relative error within each data vector, over a Latin hypercube."""
    theta = qmc.scale(
        qmc.LatinHypercube(len(box), rng=0).random(draws), *np.transpose(list(box.values()))
    )
    ours = np.array(jax.jit(jax.vmap(LensingModel(options, list(box)).mean))(theta))
    theirs = np.full_like(ours, np.nan)
    for row, values in enumerate(theta):
        try:
            theirs[row] = reference(**dict(zip(box, values, strict=True))).ravel()
        except pyccl.CCLError:
            print(f"{title}: pyccl fails at {values.round(4)}; counted as a miss")
    errors = 100 * np.abs(ours / theirs - 1)
    worst = errors.max(axis=1)
    print(
        f"{title}: {draws} draws, {np.isfinite(ours).all(axis=1).sum()} finite, "
        f"{np.sum(worst < 0.3)} within 0.3% and {np.sum(worst < 0.5)} within 0.5% in every value; "
        f"median {np.nanmedian(worst):.3f}%, largest {np.nanmax(worst):.3f}% "
        f"at {theta[np.nanargmax(worst)].round(3).tolist()}"
    )
    return ours, theirs


def smail_spectrum(**given):
    z = np.linspace(0, 4, 1000)
    density = z * np.exp(-((z / 0.75) ** 2))
    return oracle.spectra(oracle.cosmology(**given), z, [density], np.geomspace(10, 2000, 20))


def tutorial(draws):
    box = {"Omega_c": (0, 1), "sigma8": (0, 1.5)}
    compare("tutorial", LensingOptions(name="lensing"), box, draws or 400, smail_spectrum)


def w0wa(draws):
    box = COSMOLOGY | {"w0": (-2, -0.5), "wa": (-2, 0.4)}
    compare("w0-wa", LensingOptions(name="lensing"), box, draws or 30, smail_spectrum)


def tomographic(title, options, alignment, draws, statistic):
    survey, _ = assemble(options)
    shifts = [f"dz_{number + 1}" for number in range(len(survey.bins))]
    z = np.arange(0, survey.bins[0].z[-1] + 0.2, 0.0025)

    def reference(**given):
        given["Omega_c"] += options.omega_nu / given["h"] ** 2
        cosmo = oracle.cosmology(**{name: given[name] for name in COSMOLOGY})
        densities = oracle.shifted(survey.bins, z, [given[name] for name in shifts])
        return statistic(cosmo, z, densities, **{name: given[name] for name in alignment})

    box = COSMOLOGY | alignment | dict.fromkeys(shifts, (-0.04, 0.04))
    ours, theirs = compare(title, options, box, draws, reference)
    white = np.linalg.solve(np.linalg.cholesky(survey.covariance), (ours - theirs).T)
    print(f"{title}: largest Δχ² {np.nanmax(np.sum(white**2, axis=0)):.2g}")
    # Where alignments cancel lensing a value passes through zero, and any error is many percent.
    largest = np.nanmax(np.abs(ours - theirs) / np.sqrt(np.diag(survey.covariance)))
    share = np.mean(np.abs(ours / theirs - 1) < 0.003)
    print(f"{title}: {share:.1%} of all values within 0.3%; largest error {largest:.2g} σ")


def kids(draws):
    band_powers = partial(oracle.band_powers, edges=np.geomspace(100, 1500, 9))
    tomographic("KiDS-1000", example("kids1000")[0], {"A_IA": (-6, 6)}, draws or 10, band_powers)


def des(draws):
    options, _ = example("des-y1")
    entries = assemble(options)[0].entries
    mild, wide = {"A_IA": (-1, 1), "eta_IA": (-2, 2)}, {"A_IA": (-5, 5), "eta_IA": (-5, 5)}
    for alignment, transform in (
        (mild, oracle.fftlog),
        (mild, oracle.quadrature),
        (wide, oracle.quadrature),
    ):
        correlations = partial(oracle.correlations, entries=entries, transform=transform)
        title = f"DES Y1, |A_IA| < {alignment['A_IA'][1]}, by {transform.__name__}"
        tomographic(title, options, alignment, draws or 5, correlations)


def counts(draws):
    options, _ = example("des-y1-3x2pt")
    survey, _ = assemble(options)
    z, lenses = np.arange(0, 4.2, 0.00125), range(1, len(survey.lenses) + 1)

    def reference(**given):
        given["Omega_c"] += options.omega_nu / given["h"] ** 2
        return oracle.with_counts(
            oracle.cosmology(**{name: given[name] for name in COSMOLOGY}),
            z,
            oracle.shifted(survey.bins, z, [0, given["dz_2"], 0, 0]),
            oracle.shifted(survey.lenses, z, [given[f"dz_lens_{n}"] for n in lenses]),
            [given[f"b_{n}"] for n in lenses],
            survey.entries,
            A_IA=given["A_IA"],
        )

    box = COSMOLOGY | {"A_IA": (-2, 2), "dz_2": (-0.04, 0.04)}
    box |= {f"b_{n}": (1, 2.5) for n in lenses} | {f"dz_lens_{n}": (-0.02, 0.02) for n in lenses}
    ours, theirs = compare("DES Y1 3x2pt", options, box, draws or 8, reference)
    white = np.linalg.solve(np.linalg.cholesky(survey.covariance), (ours - theirs).T)
    print(f"DES Y1 3x2pt: Δχ² {np.sum(white**2, axis=0).round(4)}")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (tutorial, w0wa, kids, des, counts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument("--draws", type=int)
    arguments = parser.parse_args()
    configure_jax()
    for name in arguments.cases:
        cases[name](arguments.draws)
