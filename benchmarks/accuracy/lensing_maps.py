"""The simulator of convergence maps against pyccl, the lognormal distribution and sbi_lens.

python -m benchmarks.accuracy.lensing_maps [spectra] [one_point] [pixels] [typicality] [recipes]
"""

import argparse
from functools import cache
from itertools import combinations_with_replacement

import jax
import jax.numpy as jnp
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.stats import f as f_distribution
from scipy.stats import lognorm

from benchmarks.problems import lensing_maps as problem
from benchmarks.problems import lensing_oracle as oracle
from benchmarks.problems.lensing_maps import BINS, MULTIPOLES, NAMES, PAIRS, PIXELS, SIDE, TRUTH
from cosmili.core.jax_setup import configure_jax
from cosmili.simulators.lensing_maps.model import LensingMapsModel

FUNDAMENTAL = MULTIPOLES[0, 1]
EDGES = FUNDAMENTAL * np.array([0.5, 4.5, 8.5, 16.5, 32.5, 64.5, 96.5, 128.5, 182])
BANDS = np.digitize(MULTIPOLES, EDGES).ravel() == np.arange(1, len(EDGES))[:, None]
BANDS = BANDS / BANDS.sum(axis=1, keepdims=True)
SMOOTHING = np.deg2rad(np.array([2, 6]) / 60)  # the Gaussians' standard deviations
TRIPLES = np.transpose(list(combinations_with_replacement(range(BINS), 3)))
NUISANCES = {"A_IA": 1.5, "eta_IA": 1.0, "dz_1": 0.03, "dz_4": -0.04, "m_2": 0.05, "m_5": -0.03}
LOOKUPS = ("sbi_lens", "coordinates", None)


def keys(count):
    return jax.random.split(jax.random.key(0), count)


def banded(modes):
    return modes.reshape(len(modes), -1) @ BANDS.T.astype(modes.dtype)


def power(maps):
    modes = jnp.fft.rfft2(maps) * float(SIDE / PIXELS**2)
    return banded((modes[PAIRS[0]] * modes[PAIRS[1]].conj()).real)


def pyccl_power(given):
    z, ell = np.linspace(0, 7.2, 1441), np.geomspace(FUNDAMENTAL, EDGES[-1], 60)
    shift, bias = (
        np.array([given.get(f"{stem}_{i + 1}", 0) for i in range(BINS)]) for stem in ("dz", "m")
    )
    densities = [
        np.array(problem.bin_densities(np.maximum(z - shift[i], 0))[i]) for i in range(BINS)
    ]
    alignment = {name: given[name] for name in ("A_IA", "eta_IA") if name in given}
    cosmo = oracle.cosmology(**{name: given[name] for name in NAMES})
    values = oracle.spectra(cosmo, z, densities, ell, **alignment)
    modes = CubicSpline(np.log(ell), values, axis=1)(np.log(np.maximum(MULTIPOLES, FUNDAMENTAL)))
    return banded(modes) * np.outer(1 + bias, 1 + bias)[PAIRS][:, None]


def expected_power(model, theta):
    """The mean over infinitely many maps, from the filter that the white noise goes through."""
    spectra, shifts = model.spectra_and_shifts(theta)
    roots = model.fields.on_grid(model.fields.roots(spectra, shifts)).astype(float)
    gaussian = jnp.fft.irfft2(jnp.sum(roots[PAIRS[0]] * roots[PAIRS[1]], axis=1))
    modes = jnp.fft.rfft2(jnp.expm1(gaussian)).real * (SIDE / PIXELS) ** 2
    return banded(modes) * jnp.outer(shifts, shifts)[PAIRS][:, None]


def spectra(draws=20, maps=1000):
    model = LensingMapsModel(problem.survey(), NAMES + list(NUISANCES))
    expected = jax.jit(lambda theta: expected_power(model, theta))
    measured = jax.jit(lambda theta, key: power(model.convergence(theta, key)))
    none = dict.fromkeys(NUISANCES, 0.0)

    def case(cosmology, nuisances):
        given = dict(zip(NAMES, cosmology, strict=True)) | nuisances
        return np.array(list(given.values())), pyccl_power(given)

    cases = [case(row, none) for row in problem.prior_draws(draws)]
    worst = [100 * np.abs(expected(theta) / theirs - 1).max() for theta, theirs in cases]
    print(
        f"{draws} draws from the prior, the worst band of the expected spectra: "
        f"median {np.median(worst):.2f}%, largest {max(worst):.2f}%"
    )
    for title, nuisances in (("the truth", none), ("with nuisances", NUISANCES)):
        theta, theirs = case(TRUTH, nuisances)
        ratios = np.array([measured(theta, key) for key in keys(maps)]) / theirs
        error, noise = 100 * (ratios.mean(axis=0) - 1), 100 * ratios.std(axis=0) / np.sqrt(maps)
        precise = noise < 0.25
        print(
            f"{title}: expected within {100 * np.abs(expected(theta) / theirs - 1).max():.2f}%; "
            f"the mean of {maps} maps within {np.abs(error[precise]).max():.2f}% in the "
            f"{precise.sum()} bands that it measures to 0.25%, and "
            f"{np.abs(error / noise)[~precise].max():.1f} standard errors in the others"
        )
    for amplitude in (-6, -3, 3, 6):
        theta, theirs = case(TRUTH, none | {"A_IA": amplitude})
        autos = theirs[PAIRS[0] == PAIRS[1]]
        error = (expected(theta) - theirs) / np.sqrt(autos[PAIRS[0]] * autos[PAIRS[1]])
        print(f"A_IA = {amplitude}: within {100 * np.abs(error).max():.2f}% of √(C_ii C_jj)")


def one_point(maps=200):
    model = LensingMapsModel(problem.survey(), NAMES)
    values, shifts = map(np.asarray, jax.jit(model.spectra_and_shifts)(TRUTH))
    ell = FUNDAMENTAL * np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(PIXELS, 1 / PIXELS)]))
    variance = values[PAIRS[0] == PAIRS[1]] @ model.projection.spectrum(ell.ravel()[1:]).sum(axis=0)
    width = np.sqrt(np.log1p(variance / (SIDE * shifts) ** 2))
    levels = np.r_[0.001, np.linspace(0.01, 0.99, 50), 0.999]
    quantiles = lognorm.ppf(levels[:, None], width, -shifts, shifts * np.exp(-(width**2) / 2))
    draw = jax.jit(model.convergence)
    ordered = (np.sort(np.reshape(draw(TRUTH, key), (BINS, -1))) for key in keys(maps))
    below = np.mean([[*map(np.searchsorted, each, quantiles.T)] for each in ordered], axis=0)
    print(
        f"{maps} maps: the cumulative distribution is within "
        f"{np.abs(below / PIXELS**2 - levels).max():.2g} of the lognormal's"
    )


@jax.jit
def statistics(maps):
    modes = jnp.fft.rfft2(maps)
    beams = np.exp(-((SMOOTHING[:, None, None, None] * MULTIPOLES) ** 2) / 2) * (MULTIPOLES > 0)
    smooth = jnp.fft.irfft2(modes * beams.astype(maps.dtype)).reshape(len(beams), BINS, -1)
    smooth /= smooth.std(axis=-1, keepdims=True)
    third = (smooth[:, PAIRS[0]] * smooth[:, PAIRS[1]]) @ smooth.mT / PIXELS**2
    pair = np.zeros((BINS, BINS), int)
    pair[PAIRS] = np.arange(len(PAIRS[0]))
    third, own = third[:, pair[*TRIPLES[:2]], TRIPLES[2]], TRIPLES[0] == TRIPLES[2]
    bands = power(maps)
    return {
        "spectra": bands[:, :-1].ravel(),
        "corners, which are mostly noise": bands[:, -1],
        "means": maps.mean(axis=(1, 2)),
        "skewness": third[:, own].ravel(),
        "cross third moments": third[:, ~own].ravel(),
        "kurtosis": jnp.mean(smooth**4, axis=-1).ravel(),
    }


def stacked(rows):
    found = {name: np.array([row[name] for row in rows], float) for name in rows[0]}
    return found | {"all": np.hstack(list(found.values()))}


@cache
def simulated(lookup, maps=1000):
    simulator = problem.survey(lookup).build(NAMES)
    return stacked([statistics(simulator.simulate([TRUTH], [seed])[0]) for seed in range(maps)])


def whitening(rows):
    scale = rows.std(axis=0, ddof=1)
    return np.linalg.inv(np.linalg.cholesky(np.corrcoef(rows.T))) / scale


def reference_statistics():
    return stacked([statistics(problem.reference_map())])


def pixels():
    """The map of sbi_lens, made again from its own random numbers."""
    white, noise = problem.reference_draws()
    print(f"its noise's variance is {(noise.var(axis=(1, 2)) - 1) * PIXELS / np.sqrt(2)} σ off")
    theirs = problem.reference_map() - problem.NOISE * noise
    for lookup in LOOKUPS:
        model = LensingMapsModel(problem.survey(lookup), NAMES)
        values, shifts = jax.jit(model.spectra_and_shifts)(TRUTH)
        ours = jax.jit(model.fields.transform)(white, values, shifts)
        error = np.sqrt(np.mean((ours - theirs) ** 2, axis=(1, 2))) / theirs.std(axis=(1, 2))
        print(f"{lookup or 'fit'}: shifts {shifts}, rms error {100 * error} % of the signal's")


def typicality():
    observed = reference_statistics()
    for lookup in LOOKUPS:
        for name, rows in simulated(lookup).items():
            (count, size), offset = rows.shape, observed[name][0] - rows.mean(axis=0)
            # Hotelling's test, as the covariance is estimated.
            chi2 = np.sum((whitening(rows) @ offset) ** 2) * count * (count - size) / (count**2 - 1)
            print(
                f"{lookup or 'fit'}, {name}: χ² = {chi2:.0f} for {size} values, "
                f"p = {f_distribution.sf(chi2 / size, size, count - size):.2g}; "
                f"the farthest is {np.abs(offset / rows.std(axis=0)).max():.1f} σ off"
            )


def recipes(maps=100):
    """How far other recipes move a linear estimate from the statistics, with the same seeds."""
    models = {lookup: LensingMapsModel(problem.survey(lookup), NAMES) for lookup in LOOKUPS}
    model = models["sbi_lens"]
    basis = model.projection.spectrum(MULTIPOLES.ravel()).T
    inputs = jax.jit(model.spectra_and_shifts)
    factorise = jax.jit(problem.plain_roots, static_argnames="absolute")
    draw = jax.jit(problem.plain_map)

    def mean(theta=TRUTH, modes=None, shifts=None, absolute=False, own_variance=False):
        values, usual = inputs(theta)
        shifts = usual if shifts is None else shifts
        modes = (values @ basis).reshape(-1, *MULTIPOLES.shape) if modes is None else modes
        roots = factorise(jnp.asarray(modes), shifts, absolute=absolute)
        variance = jnp.fft.irfft2(jnp.sum(roots**2, axis=-1), axes=(0, 1))[0, 0]
        roots, shifts, variance = (each.astype("float32") for each in (roots, shifts, variance))
        variance = None if own_variance else variance
        rows = [statistics(draw(roots, shifts, key, variance)) for key in keys(maps)]
        return stacked(rows)["all"].mean(axis=0)

    rows = simulated("sbi_lens")["all"]
    white = whitening(rows) * np.sqrt((len(rows) - rows.shape[1] - 2) / (len(rows) - 1))
    steps = problem.WIDTHS / 20
    slopes = white @ np.transpose([mean(TRUTH + s) - mean(TRUTH - s) for s in np.diag(steps)])
    slopes /= 2 * steps
    covariance = np.linalg.inv(slopes.T @ slopes + np.diag(problem.WIDTHS**-2))
    estimator, shown = covariance @ slopes.T @ white, [0, 2, 5]
    chain = np.load(problem.data_file("posterior_full_field__256N_10ms_27gpa_0.26se.npy"))
    chain = chain.reshape(-1, len(NAMES))[:, shown]
    estimate = TRUTH + estimator @ (reference_statistics()["all"][0] - rows.mean(axis=0))
    print(f"Omega_c, sigma8, w0 of the chain: {chain.mean(axis=0)} ± {chain.std(axis=0)}")
    print(f"from the statistics: {estimate[shown]} ± {np.sqrt(np.diag(covariance))[shown]}")

    ell = FUNDAMENTAL * np.arange(1, 183)
    with jax.enable_x64(False):
        stock = np.asarray(jax.jit(problem.stock_spectra(jnp.asarray(ell)))(TRUTH), float)
    errors = 100 * (stock / (inputs(TRUTH)[0] @ model.projection.spectrum(ell).T) - 1)
    print(f"stock jax-cosmo's spectra differ by {errors.min():+.1f}% to {errors.max():+.1f}%")
    stock = np.array([np.interp(MULTIPOLES, ell, row) for row in stock])
    others = {lookup: jax.jit(models[lookup].spectra_and_shifts)(TRUTH)[1] for lookup in LOOKUPS}
    usual = mean()
    for title, change in {
        "each field's own variance": {"own_variance": True},
        "absolute Gaussian spectra": {"absolute": True},
        "stock jax-cosmo's bins and spectra": {"modes": stock},
        "those three, which is sbi_lens": {"own_variance": True, "absolute": True, "modes": stock},
        "the table by its coordinates": {"shifts": others["coordinates"]},
        "the fitted shifts": {"shifts": others[None]},
    }.items():
        moved = (estimator @ (mean(**change) - usual))[shown] / chain.std(axis=0)
        print(f"{title}: {moved.round(2)} of the chain's widths")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (spectra, one_point, pixels, typicality, recipes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    configure_jax()
    np.set_printoptions(precision=4, suppress=True)
    for name in parser.parse_args().cases:
        cases[name]()
