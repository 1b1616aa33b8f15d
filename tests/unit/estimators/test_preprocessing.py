import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.stats import kurtosis

from cosmili.core.errors import InputError
from cosmili.core.marginals import Normal
from cosmili.core.prior import Prior
from cosmili.estimators.information import information_lost
from cosmili.estimators.moped import derivative_design, moped_axes
from cosmili.estimators.options import PosteriorSettings
from cosmili.estimators.preprocessing import fit_preprocessing
from cosmili.estimators.screening import informative_columns, lattice_steps
from cosmili.estimators.steps import Scale


def columns(rng, rows):
    normal = rng.normal(size=rows)
    others = rng.standard_cauchy(rows), rng.poisson(0.3, rows), np.full(rows, 3.0)
    return np.column_stack([normal, np.exp(4 * normal), normal.clip(min=0), *others])


@given(st.integers(0, 99), st.integers(4, 300), st.integers(-200, 200))
def test_scaling_is_finite_monotonic_and_free_of_units(seed, rows, power):
    x, unit = columns(np.random.default_rng(seed), rows), 2.0**power
    y = Scale.fit(x * unit)(x * unit)
    assert y == pytest.approx(Scale.fit(x)(x), abs=1e-6)
    assert np.all(np.diff(np.take_along_axis(y, x.argsort(0), 0), axis=0) >= 0)


def test_scaling_bends_only_heavy_tails_and_knows_its_jacobian():
    x = columns(np.random.default_rng(0), 5000)[:, [0, 1, 3]]
    scale, step = Scale.fit(x), 1e-6 * np.abs(x)
    assert scale(x)[:, 0] == pytest.approx((x[:, 0] - x[:, 0].mean()) / x[:, 0].std(), abs=1e-5)
    assert np.all(np.abs(kurtosis(scale(x))) < 1.5)
    slope = (scale(x + step) - scale(x - step)) / (2 * step)
    assert scale.log_jacobian(x) == pytest.approx(np.log(slope), abs=1e-3)


def test_screening_keeps_whatever_helps():
    rng = np.random.default_rng(0)
    latent, noise = rng.normal(size=(4000, 2)), rng.normal(size=(4000, 5))
    useful = [
        latent[:, 0] + noise[:, 0],
        noise[:, 0] + noise[:, 1],  # tells the noise of the first
        noise[:, 1],  # and this that of the second
        np.exp(latent[:, 1]) * noise[:, 2],
        np.sin(8 * latent[:, 1]) + noise[:, 3],
    ]
    junk = rng.standard_t(2, (4000, 30)) @ rng.normal(size=(30, 30))
    assert informative_columns(np.column_stack([*useful, junk]), latent).tolist() == [0, 1, 2, 3, 4]


def test_screening_keeps_many_weak_values():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(4000, 1))
    x = rng.normal(latent * [1, *200 * [0.04]], 1)
    assert len(informative_columns(x, latent)) == 201


def test_lattices_are_found_in_any_units():
    x = columns(np.random.default_rng(0), 500) * 1e-9
    assert lattice_steps(x) / 1e-9 == pytest.approx([0, 0, 0, 0, 1, 0])


def test_fixed_noise_is_left_linear_under_a_skewed_signal():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(3000, 1))
    signal = np.exp(latent) * np.linspace(1, 5, 10)
    for noise, stays_linear in (1.0, True), (0.2 * signal, False):
        x = rng.normal(signal, noise)
        y = fit_preprocessing(PosteriorSettings(), latent, x, None)[0](x)
        assert (np.corrcoef(x[:, -1], y[:, -1])[0, 1] > 0.9999) == stays_linear


def test_moped_gives_the_score_despite_failures(linear):
    latent, seeds = derivative_design(np.array([0.3, -0.2]))
    rng = np.random.default_rng(0)
    x = linear.mean(latent) + (rng.normal(size=(seeds.max() + 1, 3)) @ linear.noise.T)[seeds]
    x[rng.random(len(x)) < 0.1] = np.nan
    score = np.linalg.solve(linear.noise @ linear.noise.T, linear.matrix)
    assert subspace_angles(moped_axes(x), score).max() < 0.06
    with pytest.raises(InputError, match="mean changes"):
        moped_axes(rng.normal(size=(seeds.max() + 1, 3))[seeds])


class Repeats:
    """Four measurements of one parameter, with noise of 0.5."""

    def simulate(self, theta, seeds):
        return np.random.default_rng(seeds).normal(theta, 0.5, (len(theta), 4))

    def log_likelihood(self, theta, x):
        return -2 * ((x - theta) ** 2).sum(1)


@pytest.mark.parametrize("kept", [1, 2, 4])
def test_information_lost_matches_the_fisher_forecast(kept):
    prior, rng = Prior({"a": Normal(0, 1)}), np.random.default_rng(0)
    loss = information_lost(
        lambda x: x[:, :kept].mean(1, keepdims=True), Repeats(), prior, np.array([0.4]), rng
    )
    widening = np.sqrt((1 + 4 * 4) / (1 + 4 * kept))
    assert loss.widening == pytest.approx([widening], rel=0.04)
    assert loss.nats == pytest.approx(np.log(widening), abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_a_value_that_responds_in_a_hundredth_of_the_prior_is_not_taken_for_noise(seed):
    rng = np.random.default_rng(seed)
    latent, x = rng.normal(size=(5000, 3)), rng.standard_t(3, size=(5000, 60))
    x[:, :3] += 5 * latent
    x[:, 3] = rng.normal((-1) ** seed * 10 * np.exp(-(((latent[:, 1] - 0.5) / 0.01) ** 2) / 2))
    assert informative_columns(x, latent).tolist() == [0, 1, 2, 3]
