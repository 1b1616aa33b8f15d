"""Settings of the diagnostics."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from cosmili.core.sections import Count, Section

USUAL_FOLDS, MOST_TESTED = 5, 400
# Below, a fold has too little to learn from. Above, a few more simulations cost less than folds.
FEWEST_FOR_FOLDS, MOST_FOR_FOLDS = 40, 3000

Folds = Annotated[
    Annotated[Literal["auto"], Tag("word")] | Annotated[Count, Field(le=20), Tag("number")],
    Discriminator(lambda given: "word" if isinstance(given, str) and given.isalpha() else "number"),
]


class DiagnosticsSettings(Section):
    """What the tests of each posterior may cost."""

    folds: Folds = "auto"
    """Calibrate by cross-validation, so that every simulation is both tested and trained on. `auto`
    takes 5 folds for 40 to 3,000 simulations, and with `pretraining`. 1 turns it off."""
    held_out: Annotated[Count, Field(ge=20, le=100_000)] | None = None
    """Simulations for calibration. By default a tenth of the training set, from 50 to 250. With
    folds, the most that are tested where a sampler is needed: by default 400."""
    draws: Annotated[Count, Field(ge=50, le=10_000)] = 200
    """Posterior draws for each of them."""
    replicas: Annotated[int, Field(ge=0, le=100_000)] | None = None
    """Simulations from each posterior, for the goodness of fit. By default 5,000, but your own
    simulator spends no more than a fifth of the training set on all of them."""

    def folds_of(self, simulations: int, *, pretraining: bool) -> int:
        if self.folds != "auto":
            return self.folds
        few = FEWEST_FOR_FOLDS <= simulations <= MOST_FOR_FOLDS
        return USUAL_FOLDS if few or pretraining else 1

    @property
    def most_tested(self) -> int:
        """In a cross-validation, by a method that needs a sampler."""
        return self.held_out or MOST_TESTED

    def held_out_of(self, training_count: int) -> int:
        return self.held_out or min(max(training_count // 10, 50), 250)
