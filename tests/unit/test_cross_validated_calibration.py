from dataclasses import dataclass

import numpy as np
import pytest

from cosmili.diagnostics.baseline import Baseline
from cosmili.diagnostics.findings import worst
from cosmili.estimators.ensemble import Ensemble
from cosmili.methods.neural import sampling
from cosmili.methods.neural.evidence import amortised_evidence
from cosmili.problem.columns import Columns
from cosmili.problem.prior_section import Priors, PriorSection
from cosmili.storage.shards import new_shard

SIZE, NOISE, FOLDS = 5, 0.5, 4
PRIOR = PriorSection(parameters={f"p{i}": {"normal": [0, 1]} for i in range(SIZE)})
SHRINKAGE = 1 / (1 + NOISE**2)


@dataclass
class Member:
    """A closed form, which refuses the rows that it was trained on: x ends with their fold."""

    history: dict
    learns_posterior: bool
    width: float
    settings = None

    def moments(self, x):
        assert (x[:, -1] == self.history["fold"][0]).all()
        return SHRINKAGE * x[:, None, :SIZE], self.width * NOISE * SHRINKAGE**0.5

    def sample(self, x, count, rngs):
        mean, sd = self.moments(x)
        return mean + sd * np.array([rng.normal(size=(count, SIZE)) for rng in rngs])

    def log_density(self, latent, x):
        mean, sd = self.moments(x)
        return -0.5 * (((latent - mean) / sd) ** 2).sum(axis=-1)

    def likelihood(self, x):
        return lambda at, rows: self.log_density(at, x[rows]) + 0.5 * (at**2).sum(axis=-1)


def calibrated(folder, monkeypatch, count, *, direct=True, width=1.0, repeats=1):
    rng = np.random.default_rng(0)
    theta = np.tile(rng.normal(size=(count, SIZE)), (repeats, 1))
    x = np.column_stack([rng.normal(theta, NOISE), np.arange(len(theta)) % count % FOLDS])
    x[5] = np.nan
    with new_shard(folder / "rows", theta, np.arange(len(x)), {"groups": count}) as shard:
        shard.append(x)
    members = [Member({"fold": [fold, FOLDS]}, direct, width) for fold in range(FOLDS)]
    monkeypatch.setattr(sampling, "load_estimator", lambda _: Ensemble(members))
    given = {"method": "m", "members": [], "held_out": None, "training": [folder / "rows"]}
    given, draws = given | {"seed": 0}, folder / "draws.npz"
    sampling.sample_held_out(draws, **given, imported=None, prior=PRIOR, draws=50, most=24)
    more = {"compression": None, "priors": Priors(PRIOR), "columns": Columns(PRIOR, {})}
    return theta, np.load(draws)["theta"], amortised_evidence(**given, **more, draws=draws)


@pytest.mark.parametrize(("direct", "tested"), [(True, 101), (False, 24)])
def test_each_simulation_is_tested_once_by_the_member_that_never_saw_it(
    tmp_path, monkeypatch, direct, tested
):
    theta, stored, evidence = calibrated(tmp_path, monkeypatch, 102, direct=direct, repeats=3)
    np.testing.assert_array_equal(stored[:, 0], np.delete(theta, 5, axis=0)[:tested])
    figures = evidence.calibration.figures
    assert (figures["held_out"], figures["folds"]) == (tested, FOLDS)
    assert not evidence.calibration.findings


@pytest.mark.parametrize(("width", "fails"), [(1.2, False), (0.8, True)])
def test_thousands_of_rows_forgive_only_a_little_width(tmp_path, monkeypatch, width, fails):
    evidence = calibrated(tmp_path, monkeypatch, 2000, width=width)[2]
    assert (worst(each.verdict for each in evidence.calibration.findings) == "fail") == fails
    assert evidence.curves["recovered/p0"].shape == (4, 300)


def test_the_baseline_does_not_remember_its_own_rows():
    rng = np.random.default_rng(0)
    latent, x = rng.normal(size=(400, 1)), rng.normal(size=(400, 100))
    baseline = Baseline(latent, x)
    remembered, blind = (
        np.corrcoef(guess(x)[:200, 0], latent[:200, 0])[0, 1]
        for guess in (baseline.guess, baseline.guess_own)
    )
    assert abs(blind) < 0.2 < 0.5 < remembered
