"""A network that was trained on cheap simulations goes on with the costly ones."""

from copy import deepcopy
from dataclasses import replace

from cosmili.estimators.batch_loader import BatchLoader, TrainingSet
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.history import loss_history
from cosmili.estimators.kinds import kind_of
from cosmili.estimators.loop import Fit, Trainer
from cosmili.estimators.networks import Network
from cosmili.estimators.schedules import full_schedule
from cosmili.estimators.success import fit_success

# Of a new network's learning rate: more would undo what it knows.
RATE = 0.15


def fine_tune(pretrained: Estimator, trainer: Trainer, data: TrainingSet) -> Estimator:
    """Its preprocessing, guide and summariser stay as they are."""
    settings, network, name = pretrained.settings, deepcopy(pretrained.network), "fine-tuning"
    assert isinstance(network, Network)
    loader = BatchLoader(data, lambda x, _: pretrained.network_input(x))
    sizes = loader.rows, loader.largest_batch
    schedule = full_schedule(kind_of(settings), pretrained.blueprint, settings, *sizes)
    trainer.add(
        name, fit := Fit(network, loader, replace(schedule, rate=RATE * schedule.rate), settings)
    )
    trainer.finish(name)
    history = deepcopy(pretrained.history) | loss_history(fit.record, {name: fit.record}, 0)
    history |= {"rows": data.rows, "validation_rows": data.held_out, "failed_rows": data.failed}
    success = fit_success(trainer, settings, data)
    return replace(pretrained, network=network, history=history, success=success)
