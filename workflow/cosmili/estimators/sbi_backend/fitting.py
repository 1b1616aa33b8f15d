"""Training by sbi's own loop."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import sbi
import torch
from torch import Tensor

from cosmili.core.errors import InputError
from cosmili.core.failures import valid_rows
from cosmili.core.seeds import derive_seed
from cosmili.estimators.batch_loader import TrainingSet
from cosmili.estimators.checkpoint import Record
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.history import loss_history
from cosmili.estimators.layers import default_device
from cosmili.estimators.learned import Blueprint, Learned
from cosmili.estimators.lockstep import complete
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.policy import ASKED, Choice
from cosmili.estimators.preprocessing import Preprocessing
from cosmili.estimators.sbi_backend.recipes import Recipe, recipe_for
from cosmili.estimators.screening import varying_columns
from cosmili.estimators.steps import Scale, Select
from cosmili.estimators.success import fit_success
from cosmili.estimators.trainer import Trainer

MIN_VALIDATION_ROWS = 2  # NRE needs a contrast


class NoTracker:
    """Keeps sbi from writing ./sbi-logs."""

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


def fit_with_sbi(trainer: Trainer, settings: EstimatorSettings, data: TrainingSet) -> Estimator:
    """`trainer` gives the seed, the clock and the progress, and learns the chance of success."""
    recipe, sample = recipe_for(settings), data.sample[1]
    # The z-score that sbi would take, but before single precision can lose the data's digits.
    select = Select(varying_columns(sample))
    preprocessing = Preprocessing([select, Scale.linear(select(sample).astype(float))])
    latent, y = _all_pairs(data, preprocessing)
    first = None if data.labels is None else data.held_out
    network, record, held_out = _train(recipe, trainer, settings, latent, y, first)
    # A likelihood's losses are given for the unscaled data.
    offset = -preprocessing.log_jacobian(sample).mean() if recipe.models_data else 0.0
    success = complete(fit_success(trainer, settings, data))
    history = {
        "architecture": recipe.architecture,
        "compression": "none",
        "rows": data.rows,
        "validation_rows": held_out,
        "failed_rows": data.failed,
        **loss_history(record, {recipe.architecture: record}, offset),
        "choices": _choices(settings, recipe),
        "seconds": trainer.seconds,
    }
    blueprint = Blueprint(
        settings.tag, recipe.architecture, "none", latent.shape[1], tuple(y.shape[1:])
    )
    return Estimator(
        blueprint, settings, sample.shape[1:], preprocessing, network, history, success
    )


def _all_pairs(data: TrainingSet, preprocessing: Preprocessing) -> tuple[Tensor, Tensor]:
    """On the CPU, where sbi's loader gathers each batch row by row."""
    latents, ys = [], []
    for latent, x in data.source:
        if (valid := valid_rows(x)).any():
            latents.append(latent[valid].astype(np.float32))
            ys.append(preprocessing(x[valid]).astype(np.float32))
    return torch.from_numpy(np.concatenate(latents)), torch.from_numpy(np.concatenate(ys))


def _train(
    recipe: Recipe,
    trainer: Trainer,
    settings: EstimatorSettings,
    latent: Tensor,
    y: Tensor,
    first: int | None,
) -> tuple[Learned, Record, int]:
    """The network with its best weights, its losses, and the number of rows held out.

    Those are the `first` so many, or else sbi's own choice.
    """
    seconds: list[float] = []

    def end_epoch(show: bool, epoch: int) -> None:
        seconds.append(trainer.seconds)
        if trainer.progress:
            trainer.progress(f"sbi's {settings.tag} {recipe.architecture}, epoch {epoch}")

    options = {
        "learning_rate": settings.learning_rate,
        "validation_fraction": max(settings.validation_fraction, MIN_VALIDATION_ROWS / len(y)),
        "training_batch_size": settings.batch_size,
        "max_num_epochs": settings.max_epochs,
    }
    device = default_device()
    torch.manual_seed(derive_seed(trainer.seed, "sbi"))
    with _quietly():
        stock = recipe.trainer(
            None, recipe.config, device=str(device), tracker=NoTracker(), show_progress_bars=False
        )
        # sbi has no public hook for an epoch's end, and prints its last line unasked.
        stock._maybe_show_progress = end_epoch
        stock._report_convergence_at_end = lambda *args: None
        stock.append_simulations(latent, y, data_device="cpu")
        if first:
            _hold_out(stock, first, len(y))
        try:
            trained = stock.train(**{k: v for k, v in options.items() if v is not None})
        except (ValueError, AssertionError) as error:  # how sbi and nflows meet a NaN
            raise InputError(
                f"sbi's training of {settings.tag} broke down ({error!r}). Lower learning_rate, "
                "or use backend: cosmili if the data have extreme outliers."
            ) from error
    network = recipe.adapter(trained).to(device).eval()
    network.adapt(latent[stock.val_indices].to(device), y[stock.val_indices].to(device))
    record = Record(stock.summary["training_loss"], stock.summary["validation_loss"], seconds)
    return network, record, len(stock.val_indices)


def _hold_out(stock: Any, first: int, rows: int) -> None:
    """sbi splits at random, which parts siblings, unless its loaders think that they resume."""
    stock.val_indices, stock.train_indices = torch.arange(first), torch.arange(first, rows)
    loaders = stock.get_dataloaders

    def resumed(start: int, batch_size: int, *args: Any, **kwargs: Any) -> Any:
        return loaders(start, batch_size, resume_training=True)

    stock.get_dataloaders = resumed


@contextmanager
def _quietly() -> Iterator[None]:
    """sbi's warnings advise on arguments that our settings do not have."""
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)


def _choices(settings: EstimatorSettings, recipe: Recipe) -> list[Choice]:
    why = "It is sbi's default." if settings.architecture == "auto" else ASKED
    return [
        Choice(
            setting="backend",
            choice="sbi",
            reason=f"The network and its training are those of sbi {sbi.__version__}.",
        ),
        Choice(
            setting="compression",
            choice="none",
            reason="sbi takes the data as they are, with each value z-scored.",
        ),
        Choice(setting="architecture", choice=recipe.architecture, reason=why),
    ]
