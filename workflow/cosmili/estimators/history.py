"""The losses of a training, as they are stored in its history."""

import math
from collections.abc import Mapping
from typing import Any

from cosmili.estimators.checkpoint import Record


def loss_history(winner: Record, candidates: Mapping[str, Record], offset: float) -> dict[str, Any]:
    """`offset` is added to every loss. JSON has no inf, so an overflow is None."""

    def shifted(*losses: float) -> list[float | None]:
        return [float(loss + offset) if math.isfinite(loss) else None for loss in losses]

    best_loss, best_epoch = winner.best()
    return {
        "training_loss": shifted(*winner.training_loss),
        "validation_loss": shifted(*winner.validation_loss),
        "best_epoch": best_epoch,
        "best_loss": shifted(best_loss)[0],
        "candidates": {
            name: {"validation_loss": shifted(*record.validation_loss), "seconds": record.seconds}
            for name, record in candidates.items()
        },
    }
