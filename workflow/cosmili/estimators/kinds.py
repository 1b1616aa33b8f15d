"""How our backend treats each kind of estimator: all that differs between NPE, NLE and NRE."""

import math

from cosmili.estimators.counts import Counts
from cosmili.estimators.learned import Blueprint
from cosmili.estimators.mixtures import MAX_SHEARED
from cosmili.estimators.networks import LEARNED_COMPRESSIONS, Likelihood, Posterior, Ratio
from cosmili.estimators.options import (
    EstimatorSettings,
    LikelihoodSettings,
    PosteriorSettings,
    RatioSettings,
)
from cosmili.estimators.steps import Scale

# The nats by which a dearer candidate must be better; for NLE, so many for each value if more.
MARGIN, MARGIN_PER_VALUE = 0.01, 0.003
MAX_SPLINE_VALUES = 32


class Kind:
    tag: str
    # A density of the data can take neither a guide nor an embedding, and needs discrete values
    # blurred.
    models_data = False
    tried_briefly = False
    prefers_guide = False
    batch_limits: tuple[int, float] = (1, math.inf)

    def build(
        self, blueprint: Blueprint, settings: EstimatorSettings, scale: Scale
    ) -> Posterior | Likelihood | Counts | Ratio:
        raise NotImplementedError

    def architectures(self, values: int, guided: bool) -> dict[str, str]:
        """Those that `auto` tries on so many values, simplest first, each with its reason."""
        raise NotImplementedError

    def margin(self, values: int) -> float:
        """The nats by which a candidate must beat the one before it."""
        return MARGIN

    def cost_factor(self, architecture: str) -> int:
        """The cost of an epoch, over that of a density of this architecture."""
        return 1

    def embeds(self, compression: str) -> bool:
        """Whether the network learns this compression along with its own task."""
        return compression in LEARNED_COMPRESSIONS and not self.models_data


class PosteriorKind(Kind):
    tag = PosteriorSettings.tag
    tried_briefly = True

    def build(self, blueprint: Blueprint, settings: EstimatorSettings, scale: Scale) -> Posterior:
        return Posterior(blueprint, settings)

    def architectures(self, values: int, guided: bool) -> dict[str, str]:
        # A guide centres on one best fit, which leaves a mixture no other modes to find.
        mixture = {} if guided else {"mixture": "A mixture of Gaussians suits several modes."}
        return {
            "gaussian": "One Gaussian is the quickest to learn, and the hardest to overfit.",
            **mixture,
            "nsf": "A spline flow follows curved and skewed posteriors.",
        }


class LikelihoodKind(Kind):
    tag = LikelihoodSettings.tag
    models_data = True

    def build(
        self, blueprint: Blueprint, settings: EstimatorSettings, scale: Scale
    ) -> Likelihood | Counts:
        network = Counts if blueprint.architecture == "counts" else Likelihood
        return network(blueprint, settings, scale)

    def architectures(self, values: int, guided: bool) -> dict[str, str]:
        tried = {"gaussian": "A Gaussian likelihood is often exact, and the quickest to sample."}
        if values <= MAX_SHEARED:
            tried["mixture"] = "With so few values, a mixture can find several modes in the noise."
        if values <= MAX_SPLINE_VALUES:
            return tried | {"nsf": "A spline flow learns how the noise departs from a Gaussian."}
        return tried | {
            "maf": "An affine flow learns how the noise departs from a Gaussian; splines would be "
            f"too slow for {values:,} values."
        }

    def margin(self, values: int) -> float:
        return max(MARGIN, MARGIN_PER_VALUE * values)


class RatioKind(Kind):
    tag = RatioSettings.tag
    # On easy data both critics reach zero loss, so validation cannot rank them.
    prefers_guide = True
    # Every pair in a batch is a contrast, so the work grows with the square of the batch.
    batch_limits = (64, 256)

    def build(self, blueprint: Blueprint, settings: EstimatorSettings, scale: Scale) -> Ratio:
        return Ratio(blueprint, settings)

    def architectures(self, values: int, guided: bool) -> dict[str, str]:
        tried = {}
        if not guided and values <= MAX_SHEARED:
            tried["gaussian"] = "A critic with one quadratic form suits nearly Gaussian problems."
        return tried | {"mixture": "A critic with several quadratic forms suits several modes."}

    def cost_factor(self, architecture: str) -> int:
        return 2 if architecture == "gaussian" else 3


POSTERIOR, LIKELIHOOD, RATIO = PosteriorKind(), LikelihoodKind(), RatioKind()
KINDS = {kind.tag: kind for kind in (POSTERIOR, LIKELIHOOD, RATIO)}


def kind_of(settings: EstimatorSettings) -> Kind:
    return KINDS[settings.tag]
