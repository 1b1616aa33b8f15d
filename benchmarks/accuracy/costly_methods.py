"""BOLFI, rejection ABC and TSNPE against exact answers.

    COSMILI_DATA=FOLDER python -m benchmarks.accuracy.costly_methods jla|closed_form|five|tsnpe

`jla` also draws docs/jla-errors.png.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.mixture import GaussianMixture

from cosmili.core.chain import moments
from cosmili.core.designs import design_rows
from cosmili.core.marginals import Normal, Uniform
from cosmili.core.prior import Prior
from cosmili.diagnostics.options import DiagnosticsSettings
from cosmili.methods.abc.options import AbcSettings
from cosmili.methods.abc.rejection import accept, fit_summaries
from cosmili.methods.bolfi.options import BolfiSettings
from cosmili.methods.bolfi.rounds import Bolfi
from cosmili.methods.tsnpe.options import TsnpeSettings
from cosmili.sampling.smc import sample
from cosmili.sampling.weights import normalised
from cosmili.simulators.lensing.options import LensingOptions
from cosmili.simulators.supernovae.options import SupernovaeOptions

SEEDS = range(5)
JLA_PRIOR = Prior(
    {"Omega_m": Normal(0.3, 0.4, 0, 0.6), "w": Normal(-0.75, 0.75, -1.5, 0)},
    [(["Omega_m", "w"], [[1, -0.8], [-0.8, 1]])],
)
CELLS = (np.arange(100) + 0.5) / 100
GRID = np.stack(np.meshgrid(0.6 * CELLS, -1.5 * CELLS), axis=-1).reshape(-1, 2)


def run_bolfi(bolfi, simulate):
    """The rounds, and the CPU seconds that were not spent simulating."""
    rounds, seconds = [], 0
    for _ in range(bolfi.settings.rounds):
        started = time.process_time()
        theta, seeds = bolfi.propose(rounds)
        seconds += time.process_time() - started
        rounds.append((theta, simulate(theta, seeds)))
    return rounds, seconds


def run_tsnpe(tsnpe, simulate):
    from cosmili.methods.tsnpe.truncation import Simulated

    rounds = []
    for _ in range(tsnpe.settings.rounds):
        theta, seeds, *others = tsnpe.propose(rounds)
        rounds.append(Simulated(theta, simulate(theta, seeds), *others))
    held_out = DiagnosticsSettings().held_out_of(tsnpe.settings.simulations)
    return tsnpe.posterior(rounds, 10_000, held_out, 50)[0]


def compare(title, found, expected):
    """Each is a list of (mean, sd)."""
    (mean, sd), (true_mean, true_sd) = np.transpose(found), np.transpose(expected)
    shifts, widths = np.round([(mean - true_mean) / true_sd, sd / true_sd], 2)
    print(f"{title}: shifts {shifts}, widths {widths}", flush=True)


def jla_problem():
    catalogue = Path(os.environ["COSMILI_DATA"], "jla", "jla_lcparams.txt")
    options = SupernovaeOptions(name="supernovae", light_curves=catalogue)
    return options, options.build(JLA_PRIOR.names), options.read_observation(catalogue)


def smoothed(theta):
    """A log density on the grid from draws. One kernel for all would blur the curved ridge."""
    mixtures = [GaussianMixture(k, random_state=0).fit(theta) for k in range(1, 7)]
    return min(mixtures, key=lambda mixture: mixture.aic(theta)).score_samples(GRID)


def jla():
    from matplotlib.figure import Figure

    from cosmili.estimators.options import LikelihoodSettings, PosteriorSettings
    from cosmili.estimators.training import train

    options, simulator, observed = jla_problem()
    prior, latent = JLA_PRIOR, JLA_PRIOR.to_latent(GRID)
    log_prior = prior.log_density(GRID)
    exact = normalised(
        log_prior + simulator.log_likelihood(GRID, np.tile(observed, (len(GRID), 1)))
    )
    curves, floors = {}, []

    def record(method, count, log_density):
        error = np.abs(normalised(log_density) - exact).sum() / 2
        curves.setdefault(method, {}).setdefault(count, []).append(error)

    for method, settings in {
        "bolfi, noise covariance given": BolfiSettings(),
        "bolfi, black box": BolfiSettings(repeats=49, covariance="simulations"),
    }.items():
        for seed in SEEDS:
            bolfi = Bolfi(prior, settings, observed, options.noise_covariance(), seed)
            rounds, seconds = run_bolfi(bolfi, simulator.simulate)
            for turn in (2, 4, 6):
                started = time.process_time()
                log_density = log_prior + bolfi.fit(rounds[:turn]).log_likelihood(latent)
                record(method, sum(len(theta) for theta, _ in rounds[:turn]), log_density)
        print(f"{method}: {seconds + time.process_time() - started:.1f} CPU seconds of its own")

    for seed in SEEDS:
        theta, seeds = design_rows(prior, "latin-hypercube", 300_000, range(300_000), seed)
        x = simulator.simulate(theta[:30_000], seeds[:30_000])
        for count in (3000, 10_000, 30_000, 100_000, 300_000):
            if count <= 30_000:
                summariser = fit_summaries(AbcSettings(), prior.to_latent(theta[:count]), x[:count])
                summaries = summariser.of_fitted_rows
            for start in range(len(summaries), count, 10_000):
                rows = slice(start, start + 10_000)
                summaries = np.vstack(
                    [summaries, summariser.apply(simulator.simulate(theta[rows], seeds[rows]))]
                )
            distances = np.linalg.norm(summaries - summariser.apply(observed[None]), axis=1)
            chain = accept(AbcSettings(), theta[:count], distances, prior, prior)
            record("abc", count, smoothed(chain.theta))
        cells = np.random.default_rng(seed).choice(len(GRID), len(chain.theta), p=exact)
        floors.append(np.abs(normalised(smoothed(GRID[cells])) - exact).sum() / 2)
        for count in (3000, 30_000) if seed == 0 else ():
            block = [(prior.to_latent(theta[:count]), x[:count])]
            nle = train(LikelihoodSettings(), block, seed=seed)
            record(
                "nle, one seed",
                count,
                log_prior + nle.likelihood(observed[None])(latent[None], np.array([0]))[0],
            )
            npe = train(PosteriorSettings(), block, seed=seed)
            ratio = npe.log_density(latent[None], observed[None])[0] - prior.latent_log_density(
                latent
            )
            record("npe, one seed", count, log_prior + ratio)

    print(f"as many exact draws as abc keeps, smoothed alike: {np.median(floors):.3f}")
    figure = Figure(figsize=(5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for method, errors in curves.items():
        medians = {count: round(float(np.median(found)), 3) for count, found in errors.items()}
        print(method, medians)
        axes.loglog(list(medians), list(medians.values()), "o-", label=method)
    axes.set(xlabel="simulations", ylabel="total variation from the exact posterior")
    axes.legend(frameon=False, fontsize=8)
    figure.savefig(Path(__file__).parents[2] / "docs" / "jla-errors.png", dpi=110)


def closed_form():
    """The mean and variance of 50 normal values. Their conjugate prior is two unit normals here."""

    def natural(theta):
        variance = stats.invgamma(22, scale=54).ppf(stats.norm.cdf(theta[:, 1]))
        return theta[:, 0] * np.sqrt(variance / 6), variance

    def summarise(mean, variance, rng):
        values = rng.normal(mean, np.sqrt(variance), 50)
        return [values.mean(), values.var(ddof=1)]

    def simulate(theta, seeds):
        return np.array(
            [
                summarise(*p, np.random.default_rng(s))
                for *p, s in zip(*natural(theta), seeds, strict=True)
            ]
        )

    prior = Prior({"mean": Normal(0, 1), "variance": Normal(0, 1)})
    for seed in SEEDS:
        mean, variance = observed = np.array(summarise(0.8, 2.9, np.random.default_rng(seed)))
        posterior = stats.invgamma(47, scale=54 + 49 * variance / 2 + 50 * 6 * mean**2 / 112)
        expected = [
            (50 * mean / 56, np.sqrt(posterior.mean() / 56)),
            (posterior.mean(), posterior.std()),
        ]
        bolfi = Bolfi(prior, BolfiSettings(), observed, None, seed)
        chain, _ = bolfi.posterior(run_bolfi(bolfi, simulate)[0], 10_000)
        compare(f"seed {seed}", [moments(v, chain.weights) for v in natural(chain.theta)], expected)


def exact_chain(simulator, prior, observed):
    def log_likelihood(latent, _):
        theta = prior.from_latent(latent[0])
        return simulator.log_likelihood(theta, np.tile(observed, (len(theta), 1)))[None]

    return sample(log_likelihood, prior, [np.random.default_rng(0)], draws=10_000)[0]


def five():
    """JLA with three of its nuisances inferred too, as a black box."""
    options, _, observed = jla_problem()
    ranges = {
        "Omega_m": (0, 0.6),
        "w": (-1.5, 0),
        "M_B": (-19.2, -18.9),
        "alpha": (0.08, 0.17),
        "beta": (2.2, 3.1),
    }
    prior = Prior({name: Uniform(*ends) for name, ends in ranges.items()})
    simulator = options.build(prior.names)
    exact = exact_chain(simulator, prior, observed).theta
    for seed in SEEDS[:3]:
        bolfi = Bolfi(prior, BolfiSettings(), observed, None, seed)
        theta = bolfi.posterior(run_bolfi(bolfi, simulator.simulate)[0], 10_000)[0].theta
        compare(
            f"seed {seed}", *(np.transpose([t.mean(axis=0), t.std(axis=0)]) for t in (theta, exact))
        )


def tsnpe():
    """The tutorial's lensing problem at its fiducial: Omega_c, sigma8 and S8."""
    from cosmili.methods.tsnpe.truncation import Tsnpe

    def constraints(theta):
        columns = np.column_stack([theta, theta[:, 1] * np.sqrt((theta[:, 0] + 0.0486) / 0.3)])
        return np.transpose([columns.mean(axis=0), columns.std(axis=0)])

    prior = Prior({"Omega_c": Uniform(0, 1), "sigma8": Uniform(0, 1.5)})
    simulator = LensingOptions(name="lensing").build(prior.names)
    for seed in map(int, sys.argv[2:] or range(10)):
        observed = simulator.simulate(np.array([[0.2589, 0.8159]]), np.array([seed]))[0]
        chain = run_tsnpe(Tsnpe(prior, TsnpeSettings(), observed, seed), simulator.simulate)
        compare(
            f"seed {seed}",
            constraints(chain.theta),
            constraints(exact_chain(simulator, prior, observed).theta),
        )


if __name__ == "__main__":
    {"jla": jla, "closed_form": closed_form, "five": five, "tsnpe": tsnpe}[sys.argv[1]]()
