"""The chance that a simulation succeeds.

Dropping failed rows teaches a likelihood p(x | θ, success), which lacks the factor P(success | θ).
"""

import torch
from torch import Tensor, nn

from cosmili.core.seeds import derive_seed
from cosmili.estimators.batch_loader import BatchLoader, TrainingSet
from cosmili.estimators.layers import Perceptron, as_tensor, parameter_features
from cosmili.estimators.loop import Fit, Schedule
from cosmili.estimators.networks import Network
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.trainer import Trainer, Training

EPOCHS, RATE = 30, 0.01
STEPS_PER_EPOCH, MIN_BATCH_ROWS = 30, 32


class Success(Network):
    """ln P(success | latent)."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.logit = Perceptron(2 * dimensions, 1, width=32, depth=2)

    def initialise(self, latent: Tensor, y: Tensor) -> None:
        self.logit.head.bias.fill_(torch.logit((y.sum() + 1) / (len(y) + 2)))

    def forward(self, latent: Tensor) -> Tensor:
        return nn.functional.logsigmoid(self.logit(parameter_features(latent)).squeeze(-1))

    def loss(self, latent: Tensor, y: Tensor) -> Tensor:
        logit = self.logit(parameter_features(latent)).squeeze(-1)
        return nn.functional.binary_cross_entropy_with_logits(logit, y)


def fit_success(
    trainer: Trainer, settings: EstimatorSettings, data: TrainingSet
) -> Training[Success | None]:
    """None where it is not needed: no row failed, or the estimator learns the posterior."""
    needed = data.failed and not settings.learns_posterior
    return (yield from learn_success(trainer, settings, data)) if needed else None


def learn_success(
    trainer: Trainer, settings: EstimatorSettings, data: TrainingSet
) -> Training[Success]:
    outcomes = TrainingSet([data.outcomes], validation_fraction=0.1, labels=data.outcome_labels)
    loader = BatchLoader(outcomes, lambda valid, _: as_tensor(valid[:, 0]))
    torch.manual_seed(derive_seed(trainer.seed, "success"))
    network, name = Success(data.sample[0].shape[1]), "chance of success"
    network.start_from(*loader.sample)
    schedule = Schedule(EPOCHS, RATE, max(loader.rows // STEPS_PER_EPOCH, MIN_BATCH_ROWS))
    trainer.add(name, Fit(network, loader, schedule, settings))
    yield from trainer.finish(name)
    return network
