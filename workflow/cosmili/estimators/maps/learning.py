"""Training the network on what the statistics miss, for only as long as it finds something.

It learns from one half of the simulations and the estimator from the other, since on its own rows
it would seem to know more than it does.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch

from cosmili.core.allocation import HELD_BYTES
from cosmili.core.arrays import Array
from cosmili.core.failures import valid_rows
from cosmili.core.seeds import derive_rng, derive_seed
from cosmili.estimators import linear
from cosmili.estimators.batch_loader import Batch, BatchLoader, TrainingSet, batches
from cosmili.estimators.fitting import fit_estimator
from cosmili.estimators.layers import as_tensor, default_device, device_memory
from cosmili.estimators.lockstep import complete
from cosmili.estimators.loop import Fit, Schedule
from cosmili.estimators.maps.front import Learned
from cosmili.estimators.maps.remainder import Remainder
from cosmili.estimators.maps.rows import PartRows, in_pieces
from cosmili.estimators.options import PosteriorSettings
from cosmili.estimators.steps import Project, Scale
from cosmili.estimators.trainer import Trainer
from cosmili.statistics.description import Description, rows_to_look_at
from cosmili.statistics.fields import Symmetry

MIN_SIMULATIONS = 3000
# In nats. Less would not make up for the estimator's losing half of its rows.
MIN_GAIN = 0.25
# The whole schedule shows it at most so many pixels, or each row so often. A share is the trial.
PIXELS, PASSES, EPOCHS, TRIAL_SHARE = 6 * 10**8, 40, 24, 0.25
RATE, BATCH_ROWS, BATCH_VALUES, HELD_VALUES = 5e-3, 64, 2**21, 2**27
VALIDATION_ROWS, VALIDATION_VALUES = (100, 500), 2**23
QUICK_POSTERIOR = PosteriorSettings(architecture="gaussian", guide=True, max_epochs=12)
MOST_FOR_POSTERIOR, DRAWS, MAX_RESIDUAL = 10_000, 128, 4.0
NAME = "network for the maps"


@dataclass(frozen=True)
class Outcome:
    learned: Learned | None
    reason: str


def learn_remainder(
    rows: PartRows,
    description: Description,
    features: Array,
    simulation: Array,
    symmetries: Mapping[str, Collection[Symmetry]],
    trainer: Trainer,
) -> Outcome:
    """`simulation` numbers that of each row. The later half of those are the network's."""
    latent, valid, count = rows.latent, valid_rows(features), simulation.max() + 1
    theirs = np.flatnonzero(valid & (np.arange(len(valid)) < count // 2))[:MOST_FOR_POSTERIOR]
    ours = valid & (simulation >= count // 2)
    if min(len(theirs), ours.sum()) < MIN_SIMULATIONS // 2:
        return Outcome(
            None, f"A network would need {MIN_SIMULATIONS:,} simulations to add to them."
        )
    residuals = np.zeros_like(latent)
    residuals[ours] = _residuals(
        trainer, (latent[theirs], features[theirs]), latent[ours], features[ours]
    )
    torch.manual_seed(derive_seed(trainer.seed, NAME))
    fields = {name: grid.field for name, grid in description.maps.items()}
    network = Remainder(latent.shape[1], fields, symmetries).to(default_device())
    scale = Scale.fit(features[theirs])
    weights = linear.least_squares(scaled := scale(features[theirs]), latent[theirs])[0]
    learned = Learned(
        network, scale, Project(scaled.mean(0), weights), _pixel_scales(rows, description)
    )
    loader = _Loader(rows, description, learned, features, residuals, simulation, ours)
    schedule = Schedule(EPOCHS, RATE, loader.largest_batch)
    trainer.add(
        NAME, Fit(network, cast(BatchLoader, loader), schedule, PosteriorSettings(patience=0.3))
    )
    gain = -complete(trainer.run(NAME, TRIAL_SHARE))
    if gain >= MIN_GAIN / 4:
        gain = -complete(trainer.finish(NAME))
    seen = f"A convolutional network, shown {trainer.fits[NAME].epoch * loader.rows:,} maps,"
    if gain < MIN_GAIN:
        return Outcome(None, f"{seen} added {gain:.2f} nats to them, and was left out.")
    return Outcome(learned, f"{seen} added {gain:.2f} nats to them, using half of the simulations.")


def _residuals(
    trainer: Trainer, known: tuple[Array, Array], latent: Array, features: Array
) -> Array:
    """From a quick posterior of the `known` rows, whitened by that posterior."""
    part = trainer.for_part("the statistics alone")
    posterior = complete(fit_estimator(part, QUICK_POSTERIOR, TrainingSet([known], 0.1)))
    found = []
    for start in range(0, len(latent), 2000):
        rows = slice(start, start + 2000)
        draws = posterior.sample(features[rows], DRAWS, derive_rng(part.seed, start))
        offsets = draws - (mean := draws.mean(axis=1))[:, None]
        sizes, axes = np.linalg.eigh(offsets.mT @ offsets / DRAWS)
        whitening = axes / np.sqrt(np.maximum(sizes, 1e-12))[:, None] @ axes.mT
        found.append((whitening @ (latent[rows] - mean)[..., None])[..., 0])
    residuals = np.concatenate(found).clip(-MAX_RESIDUAL, MAX_RESIDUAL)
    return (residuals - residuals.mean(axis=0)) / residuals.std(axis=0)


def _pixel_scales(rows: PartRows, description: Description) -> dict[str, Scale]:
    parts, scales = rows.parts(description.maps, 0, 2 * rows_to_look_at(description.layout)), {}
    for name, grid in description.maps.items():
        maps = grid.field.arranged(parts[name][valid_rows(parts[name])])
        scales[name] = Scale.fit_channels(maps)
    return scales


class _Loader:
    """What `Fit` needs of a `BatchLoader`. An epoch goes on where the last one ended.

    The maps are held if they fit, and are otherwise read or made again for each pass.
    """

    def __init__(
        self,
        rows: PartRows,
        description: Description,
        learned: Learned,
        features: Array,
        residuals: Array,
        simulation: Array,
        ours: Array,
    ) -> None:
        self._rows, self._description, self._learned = rows, description, learned
        self._features, self._residuals, self.device = features, residuals, default_device()
        values = rows.layout.only(description.maps).size
        pixels = sum(grid.pixels for grid in description.maps.values())
        self.held_out = int(np.clip(VALIDATION_VALUES // values, *VALIDATION_ROWS))
        validation = np.flatnonzero(ours)[: self.held_out]
        self.validation = self._read(validation)
        self._training = np.flatnonzero(ours & ~np.isin(simulation, simulation[validation]))
        count = len(self._training)
        self.largest_batch = int(np.clip(BATCH_VALUES // values, 8, BATCH_ROWS))
        self.rows = math.ceil(min(PIXELS / pixels, PASSES * count) / EPOCHS)
        memory = device_memory()
        most = memory[0] // HELD_BYTES if memory else HELD_VALUES
        self._held = self._read(self._training) if count * values <= most else None
        self._at_once = max(HELD_VALUES // (8 * values), self.largest_batch)

    def epoch(
        self, number: int, batch_size: int, rng: np.random.Generator, rows: int
    ) -> Iterator[Batch]:
        places = np.arange(number * rows, (number + 1) * rows) % len(self._training)
        for some in np.array_split(places, -(-len(places) // self._at_once)):
            if self._held:
                (residuals, y), order = self._held, rng.permutation(some)
            else:
                residuals, y = self._read(np.unique(self._training[some]))
                order = rng.permutation(len(y))
            chosen = torch.from_numpy(order).to(self.device)
            yield from batches((residuals[chosen], y[chosen]), batch_size)

    def _read(self, wanted: Array) -> Batch:
        """Of rising row numbers."""
        found, names = [], self._description.maps
        gaps = np.flatnonzero(np.diff(wanted) > self.held_out) + 1
        for run in np.split(wanted, gaps):
            for numbers, parts in in_pieces(self._rows, names, run[0], run[-1] + 1):
                if (kept := np.isin(numbers, run)).any():
                    maps = {name: part[kept] for name, part in parts.items()}
                    features = self._features[numbers[kept]]
                    found.append(self._learned.inputs(self._description, features, maps))
        return as_tensor(self._residuals[wanted]), torch.cat(found)
