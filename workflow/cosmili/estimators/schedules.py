"""For how many epochs, at what rate and in what batches each network is trained."""

import math
from dataclasses import replace

import numpy as np

from cosmili.estimators.batch_loader import MAX_BATCH_ROWS
from cosmili.estimators.kinds import Kind
from cosmili.estimators.learned import Blueprint
from cosmili.estimators.loop import Schedule
from cosmili.estimators.options import EstimatorSettings

FULL_EPOCHS, FULL_ROWS = 200, 9000
MIN_EPOCHS, MIN_ROWS_SEEN = 5, 5_000_000  # whichever is less
# A guided network has only a correction to learn.
GUIDED_EPOCHS, GUIDED_RATE = 0.3, 0.3
# An embedding keeps changing the density's inputs, and at the full rate the two can diverge.
EMBEDDED_RATE = 0.5
# Fresh simulations cannot be overfitted, so the winner trains this many times as long.
STREAM_STRETCH = 3
# The shares of a candidate's schedule at which its first two cycles end.
FIRST_CYCLE, SECOND_CYCLE = 1 / 8, 3 / 8
# The last cycle needs the second to gain so many of the candidates' margins, or so many nats.
LEAST_MARGINS, AMPLE_GAIN = 3, 0.2
BRIEF_SHARE, MIN_BRIEF_EPOCHS = 0.1, 4


def stretch(settings: EstimatorSettings) -> int:
    return STREAM_STRETCH if settings.stream else 1


def full_schedule(
    kind: Kind, blueprint: Blueprint, settings: EstimatorSettings, rows: int, largest_batch: int
) -> Schedule:
    """Dearer networks get fewer epochs, so that the choice hardly changes the time."""
    size = blueprint.shape[0] if kind.models_data else blueprint.dimensions
    costs = {"mixture": 1.25, "maf": 2 + size / 40, "nsf": 2 + size / 4}
    cost = costs.get(blueprint.architecture, 1)
    usual = np.clip(2.7 * np.sqrt(rows), 16, MAX_BATCH_ROWS)
    batch_size = int(np.clip(min(usual, largest_batch), *kind.batch_limits))
    cost *= max(usual / largest_batch, 1)  # a large field's small batches make as many more steps
    cost *= kind.cost_factor(blueprint.architecture)
    epochs = FULL_EPOCHS * min(np.sqrt(FULL_ROWS / rows), 1) * stretch(settings) / cost
    rate = settings.learning_rate
    if blueprint.guided:
        epochs, rate = GUIDED_EPOCHS * epochs, GUIDED_RATE * rate
    elif kind.embeds(blueprint.compression):
        rate *= EMBEDDED_RATE
    elif blueprint.architecture == "gaussian":
        rate *= 2  # one Gaussian has no components or bins to be thrown off
    epochs = settings.max_epochs or max(round(epochs), min(MIN_EPOCHS, -(-MIN_ROWS_SEEN // rows)))
    # Weight decay is a prior on the weights, which more rows outweigh.
    return Schedule(epochs, rate, settings.batch_size or batch_size, 1 / max(rows // FULL_ROWS, 1))


def in_cycles(full: Schedule, settings: EstimatorSettings, margin: float) -> Schedule:
    """For a candidate. A length that the user has set, and a stream, are used in full."""
    shares = FIRST_CYCLE, SECOND_CYCLE
    ends = {math.ceil(share / stretch(settings) * full.epochs) for share in shares}
    if settings.max_epochs:
        return full
    restarts = tuple(sorted(ends - {full.epochs}))
    # The first cycle may gain nothing at all, as a flow does on a likelihood that is Gaussian.
    gains = 0.0, -math.inf if settings.stream else min(LEAST_MARGINS * margin, AMPLE_GAIN)
    return replace(full, restarts=restarts, least_gains=gains[: len(restarts)])


def shortened(full: Schedule, rows: int) -> Schedule:
    """For a brief try. Fewer rows make fewer steps in an epoch, so they get a larger share."""
    share = BRIEF_SHARE * max((FULL_ROWS / rows) ** 0.5, 1)
    epochs = max(round(share * full.epochs), MIN_BRIEF_EPOCHS)
    return replace(full, epochs=min(epochs, full.epochs))
