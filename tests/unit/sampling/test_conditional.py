import numpy as np
import pytest
from scipy.special import ndtri

from cosmili.core.prior import Normal, Prior
from cosmili.diagnostics.calibration import truth_ranks
from cosmili.sampling import conditional

PRIOR, NOISE, ROWS = Prior({"a": Normal(0, 1), "b": Normal(0, 1)}), 0.05, 200


def rank_scatter(stated_noise):
    """Of the well-measured combination, along a parabola."""
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(ROWS, 2))

    def mean(latent):
        return latent[..., 0] + latent[..., 1] ** 2

    x = mean(truth) + NOISE * rng.normal(size=ROWS)

    def likelihood(latent, rows):
        return -(((x[rows, None] - mean(latent)) / stated_noise) ** 2) / 2

    latent, values = conditional.sample_beside(likelihood, PRIOR, truth, rng.spawn(ROWS), draws=50)
    np.testing.assert_array_equal(latent[:, 0], truth)
    np.testing.assert_allclose(values, likelihood(latent, np.arange(ROWS)))
    return [ndtri(truth_ranks(each, rng)).std() for each in (mean(latent), latent[..., 1])]


def test_a_right_likelihood_is_calibrated_even_by_a_far_too_narrow_proposal(monkeypatch):
    monkeypatch.setattr(conditional, "WIDER", 0.3)
    assert rank_scatter(NOISE) == pytest.approx([1, 1], abs=0.13)


def test_an_overconfident_likelihood_still_shows():
    assert rank_scatter(NOISE / 1.5)[0] > 1.25
