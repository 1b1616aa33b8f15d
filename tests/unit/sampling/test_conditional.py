import numpy as np
import pytest
from scipy.special import ndtri

from cosmili.core.marginals import Normal
from cosmili.core.prior import Prior
from cosmili.diagnostics.calibration import truth_ranks
from cosmili.sampling import conditional

PRIOR, NOISE = Prior({"a": Normal(0, 1), "b": Normal(0, 1)}), 0.05


def rank_scatter(stated_noise, count=200):
    """Of the well-measured combination, along a parabola."""
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(count, 2))

    def mean(latent):
        return latent[..., 0] + latent[..., 1] ** 2

    x = mean(truth) + NOISE * rng.normal(size=count)

    def likelihood(latent, rows):
        return -(((x[rows, None] - mean(latent)) / stated_noise) ** 2) / 2

    latent, values = conditional.sample_beside(likelihood, PRIOR, truth, rng.spawn(count), draws=50)
    np.testing.assert_array_equal(latent[:, 0], truth)
    np.testing.assert_allclose(values, likelihood(latent, np.arange(count)))
    return [ndtri(truth_ranks(each, rng)).std() for each in (mean(latent), latent[..., 1])]


def test_a_right_likelihood_is_calibrated_even_by_a_far_too_narrow_proposal(monkeypatch):
    monkeypatch.setattr(conditional, "WIDER", 0.3)
    assert rank_scatter(NOISE) == pytest.approx([1, 1], abs=0.13)


def test_an_overconfident_likelihood_still_shows():
    assert rank_scatter(NOISE / 2, count=60)[0] > 1.35


def test_observations_share_calls_but_not_their_draws(monkeypatch):
    def drawn():
        calls = []

        def likelihood(latent, rows):
            calls.append(latent.shape[:2])
            return -((latent - rows[:, None, None]) ** 2).sum(-1)

        rngs = np.random.default_rng(0).spawn(3)
        latent, _ = conditional.sample_beside(likelihood, PRIOR, np.zeros((3, 2)), rngs, draws=10)
        return latent, [rows for rows, points in calls if points == conditional.POINTS_TO_REFIT]

    together, calls_together = drawn()
    monkeypatch.setattr(conditional, "POINTS_AT_ONCE", 2 * conditional.POINTS_TO_REFIT)
    apart, calls_apart = drawn()
    assert (calls_together, calls_apart) == ([3], [2, 1])
    np.testing.assert_array_equal(together, apart)
