"""A network that was trained on cheap simulations goes on with the costly ones."""

from copy import deepcopy
from dataclasses import replace

from cosmili.estimators.batch_loader import BatchLoader, TrainingSet
from cosmili.estimators.estimator import Estimator
from cosmili.estimators.history import loss_history
from cosmili.estimators.kinds import kind_of
from cosmili.estimators.loop import Fit
from cosmili.estimators.networks import Network
from cosmili.estimators.schedules import full_schedule
from cosmili.estimators.success import fit_success
from cosmili.estimators.trainer import Trainer, Training

# Shares of a new network's learning rate. The biases go first: a shift is the commonest fault of a
# cheap model, and all the weights together would learn the few rows by heart before mending it.
RATES = {"biases": 0.5, "weights": 0.1}


def fine_tune(pretrained: Estimator, trainer: Trainer, data: TrainingSet) -> Training[Estimator]:
    """Its preprocessing, guide and summariser stay as they are."""
    settings, network = pretrained.settings, deepcopy(pretrained.network)
    assert isinstance(network, Network)
    loader = BatchLoader(data, lambda x, _: pretrained.network_input(x))
    sizes = loader.rows, loader.largest_batch
    full = full_schedule(kind_of(settings), pretrained.blueprint, settings, *sizes)
    trainable = [each for each in network.parameters() if each.requires_grad]
    for stage, share in RATES.items():
        for parameter in trainable:
            parameter.requires_grad_(stage == "weights" or parameter.ndim == 1)
        # So few validation rows would stop the biases by chance, before they arrive.
        patient = settings.model_copy(update={"patience": 1} if stage == "biases" else {})
        trainer.add(stage, Fit(network, loader, replace(full, rate=share * full.rate), patient))
        yield from trainer.finish(stage)
    records = {stage: trainer.fits[stage].record for stage in RATES}
    history = deepcopy(pretrained.history) | loss_history(records["weights"], records, 0)
    history |= {"rows": data.rows, "validation_rows": data.held_out, "failed_rows": data.failed}
    success = yield from fit_success(trainer, settings, data)
    return replace(pretrained, network=network, history=history, success=success)
