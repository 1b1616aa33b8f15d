"""Which learner tells most about simulations that it has not seen, and what more would add."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.seeds import derive_rng
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.folds import Folds
from cosmili.estimators.learners import NETWORKS, Learner
from cosmili.estimators.lockstep import together
from cosmili.estimators.scores import held_out_scores
from cosmili.estimators.trainer import Trainer, Training

ROWS_OF_A_FOLD, ROWS_TO_CHOOSE, ROWS_OF_THE_CURVE = 200, 600, 150
# A learner drops out once it is this many standard errors short of leading by the margin, in nats.
SIGNIFICANCE, MARGIN, MAX_LEAD = 1.5, 0.05, 10.0
SHARES, MIN_FOR_CURVE = (0.25, 0.5, 1.0), 100
# The gain of a doubling, over that of the one before: a half once the errors fall as 1 / rows.
DECLINES = (0.5, 0.8)


@dataclass
class Contest:
    learners: dict[str, Learner]  # in order of preference
    folds: Folds
    trainer: Trainer
    _fitted: dict[str, dict[int, Estimator]] = field(default_factory=dict)
    _scores: dict[tuple[str, int, float], Array] = field(default_factory=dict)

    def fitted(
        self, name: str, folds: Iterable[int], share: float = 1.0
    ) -> Training[list[Estimator]]:
        """One without each of these folds. Networks are trained together, as memory allows."""
        folds = list(folds)
        found = self._fitted.setdefault(name, {}) if share == 1 else {}
        lacking = [fold for fold in folds if fold not in found]
        at_once = self.folds.at_once if name in NETWORKS else 1
        trained = yield from together((self._learn(name, fold, share) for fold in lacking), at_once)
        found.update(zip(lacking, trained, strict=True))
        return [found[fold] for fold in folds]

    def _learn(self, name: str, fold: int, share: float) -> Training[Estimator]:
        trainer = self.trainer.for_part(f"{name}, fold {fold + 1}" + f", {share:.0%}" * (share < 1))
        return self.learners[name](trainer, self.folds.without(fold, share))

    def winner(self, most_folds: int) -> Training[tuple[str, str]]:
        """And the reason. Folds are added only while the outcome is open."""
        left = list(self.learners)
        if not left[1:]:
            return left[0], "It was the only candidate."
        behind: dict[str, tuple[float, float]] = {}
        for folds in range(1, most_folds + 1):
            scores = yield from self._relative_scores(left, folds)
            merits = [_mean(each)[0] - MARGIN / 2 * i for i, each in enumerate(scores.values())]
            best = list(scores)[int(np.argmax(merits))]
            behind |= {name: _mean(scores[best] - each) for name, each in scores.items()}
            rivals = [n for n in scores if SIGNIFICANCE * behind[n][1] - behind[n][0] > MARGIN]
            left = [name for name in scores if name == best or name in rivals]
            if not left[1:] or len(scores[best]) >= ROWS_TO_CHOOSE:
                break
        del behind[best]
        leads = [
            f"the {name} by {lead:.2f} ± {error:.2f}" for name, (lead, error) in behind.items()
        ]
        return best, (
            "In the log density of the true parameters of held-out simulations, it led "
            f"{', '.join(leads) or 'alone'}. A near tie goes to the simpler."
        )

    def _relative_scores(self, names: list[str], folds: int) -> Training[dict[str, Array]]:
        """To the median learner's, and bounded, so that one row cannot decide."""
        scores = {}
        for name in names:
            with suppress(np.linalg.LinAlgError):  # noise that is too degenerate for an emulator
                scores[name] = yield from self.scores(name, folds)
        middle = np.median(list(scores.values()), axis=0)
        return {name: (each - middle).clip(-MAX_LEAD, MAX_LEAD) for name, each in scores.items()}

    def scores(self, name: str, folds: int, share: float = 1.0) -> Training[Array]:
        """On so many of the folds."""
        lacking = [fold for fold in range(folds) if (name, fold, share) not in self._scores]
        estimators = yield from self.fitted(name, lacking, share)
        for fold, fitted in zip(lacking, estimators, strict=True):
            latent, x = (each[:ROWS_OF_A_FOLD] for each in self.folds.tested(fold))
            given = self.folds.groups, latent, x, derive_rng(self.trainer.seed, "score", fold)
            found = held_out_scores(fitted, *given) if len(x) else np.zeros(0)
            self._scores[name, fold, share] = found
        return np.concatenate([self._scores[name, fold, share] for fold in range(folds)])

    def learning_curve(self, name: str) -> Training[dict[str, Any] | None]:
        """None if a quarter of the simulations are too few to learn from."""
        count, groups = self.folds.count, self.folds.groups
        if groups.count < MIN_FOR_CURVE:
            return None
        folds = min(-(-ROWS_OF_THE_CURVE * count // groups.count), count)
        scores = []
        try:
            for share in SHARES:
                scores.append((yield from self.scores(name, folds, share)))
        except (InputError, np.linalg.LinAlgError):
            return None
        gains = np.diff(scores, axis=0).clip(-MAX_LEAD, MAX_LEAD)
        (earlier, _), (last, error) = map(_mean, gains)
        decline = float(np.clip(last / earlier if earlier > 0 else 0, *DECLINES))
        gain, top = decline * max(last, 0), float(scores[-1].mean())
        return {
            "simulations": [round(share * groups.count * (1 - 1 / count)) for share in SHARES],
            "log_density": [top - last - earlier, top - last, top],
            "gain_if_doubled": gain,
            "gain_error": decline * error,
            "narrowing_if_doubled": float(-np.expm1(-gain / groups.prior.dimensions)),
        }


def _mean(values: Array) -> tuple[float, float]:
    """And its standard error."""
    if len(values) < 2:
        return 0.0, MAX_LEAD
    return float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values)))
