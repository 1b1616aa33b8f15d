"""Our networks for each kind of estimator, and their losses. `y` is the preprocessed data."""

import math

import torch
from torch import Tensor, nn

from cosmili.estimators.densities import Framed, build_density
from cosmili.estimators.embeddings import Embedding, user_embedding
from cosmili.estimators.flows import Flow
from cosmili.estimators.layers import ParameterFeatures, Perceptron, as_array
from cosmili.estimators.learned import Blueprint, Learned, LearnedLikelihood, LearnedPosterior
from cosmili.estimators.linear import is_linear
from cosmili.estimators.mixtures import Components, Link, Mixture
from cosmili.estimators.options import EstimatorSettings
from cosmili.estimators.steps import Scale
from cosmili.estimators.turning import Turned

LEARNED_COMPRESSIONS = ("mlp", "cnn", "module")
CRITIC_RANK, OWN_WEIGHT = 16, 2.0
MAX_LATENT = 4.0
ROWS_TO_EMBED = 256


class Network(nn.Module):
    stackable = True  # its loss draws no random numbers, changes no buffer, and passes through vmap

    def initialise(self, latent: Tensor, y: Tensor) -> None:
        """Set the starting weights from a linear fit to these rows."""

    @torch.no_grad()
    def start_from(self, latent: Tensor, y: Tensor) -> None:
        """Move to the device of these rows, and initialise on them."""
        self.to(y.device).eval().initialise(latent, y)

    def loss(self, latent: Tensor, y: Tensor) -> Tensor:
        """The mean over a batch."""
        raise NotImplementedError


class EmbeddingNetwork(Network, Learned):
    """A network that takes y through its learned compression, if it has one."""

    def __init__(self, blueprint: Blueprint, settings: EstimatorSettings) -> None:
        super().__init__()
        if not isinstance(settings.compression, str):
            self.embedding = user_embedding(settings.compression, blueprint.shape)
            self.stackable = False
        elif blueprint.compression in LEARNED_COMPRESSIONS:
            size = settings.summaries or max(2 * blueprint.dimensions, 8)
            self.embedding = Embedding(blueprint.compression, blueprint.shape, size, settings.width)
        self.summaries = self.embedding(torch.zeros(2, *blueprint.shape)).shape[1]

    def initial_summaries(self, latent: Tensor, y: Tensor) -> Tensor | None:
        """None for a user's module: a fit to its random outputs would not outlast one step."""
        if isinstance(self.embedding, Embedding):
            self.embedding.initialise(latent, y)
        elif not isinstance(self.embedding, nn.Identity):
            return None
        return torch.cat([self.embedding(rows) for rows in y.split(ROWS_TO_EMBED)])


class Posterior(EmbeddingNetwork, LearnedPosterior):
    """NPE: q(latent | y), by maximum likelihood."""

    def __init__(self, blueprint: Blueprint, settings: EstimatorSettings) -> None:
        super().__init__(blueprint, settings)
        sizes, kind = (blueprint.dimensions, self.summaries), blueprint.architecture
        self.density: Mixture | Flow | Framed | Turned
        if blueprint.guided:
            self.density = Framed(*sizes, kind, settings)
        else:
            density = build_density(*sizes, kind, settings)
            self.density = Turned(density, *sizes, settings) if settings.periodic else density

    def initialise(self, latent: Tensor, y: Tensor) -> None:
        if (summaries := self.initial_summaries(latent, y)) is not None:
            self.density.initialise(latent, summaries)

    def loss(self, latent: Tensor, y: Tensor) -> Tensor:
        return -self.log_density(latent, self.embedding(y)).mean()

    def log_density(self, latent: Tensor, summaries: Tensor) -> Tensor:
        return self.density.log_density(latent, summaries)

    def sample(self, summaries: Tensor, normal: Tensor, uniform: Tensor) -> Tensor:
        return self.density.sample(summaries, normal, uniform)


class Likelihood(Network, LearnedLikelihood):
    """NLE: q(y | latent), by maximum likelihood."""

    normalised = True

    def __init__(self, blueprint: Blueprint, settings: EstimatorSettings, scale: Scale) -> None:
        super().__init__()
        (size,) = blueprint.shape
        self.density = build_density(
            size, 2 * blueprint.dimensions, blueprint.architecture, settings
        )
        self.features = ParameterFeatures(blueprint.dimensions, settings.periodic)
        self.link = Link(size) if scale.sd.max() > 0.01 else None
        if self.link:
            self.link.mean.copy_(torch.from_numpy(scale.mean))
            self.link.sd.copy_(torch.from_numpy(scale.sd))

    def initialise(self, latent: Tensor, y: Tensor) -> None:
        initialise_forward(self.density, latent, self.features(latent), y)

    def adopt(self, gaussian: Network) -> None:
        """A flow goes on from where a trained Gaussian ended."""
        if isinstance(self.density, Flow) and isinstance(gaussian, Likelihood):
            self.density.gaussian.load_state_dict(gaussian.density.state_dict())
            if self.link and gaussian.link:
                self.link.load_state_dict(gaussian.link.state_dict())

    def log_likelihood(self, latent: Tensor, y: Tensor) -> Tensor:
        return self.density.log_density(y, self.features(latent), self.link)

    def misfits(self, points: Tensor, y: Tensor) -> Tensor:
        """A Gaussian's white residuals of y (m, ·) at points (m, n, d), with the first's noise."""
        assert isinstance(self.density, Mixture)
        parts = self.density.components(self.features(points))
        moved = Components(*(part[:, 0] for part in parts))._replace(mean=parts.mean.squeeze(2))
        return self.density.whiten(y, moved, self.link)[0]

    def loss(self, latent: Tensor, y: Tensor) -> Tensor:
        return -self.log_likelihood(latent, y).mean()


class Ratio(EmbeddingNetwork, LearnedLikelihood):
    """NRE: ln p(y | latent) up to a function of y, by telling which row of a batch gave each y.

    Every term of the critic is a product of features of y with features of the parameters, so all
    pairs in a batch are contrasts at the cost of a matrix product.
    """

    prior_mean: Tensor
    prior_precision: Tensor

    def __init__(self, blueprint: Blueprint, settings: EstimatorSettings) -> None:
        super().__init__(blueprint, settings)
        dimensions, size = blueprint.dimensions, self.summaries
        self.frame_values = dimensions**2 if blueprint.guided else 0  # the entries of L
        self.of_data = Perceptron(size - self.frame_values, CRITIC_RANK, settings.width, 2)
        self.features = ParameterFeatures(dimensions, settings.periodic)
        self.of_parameters = Perceptron(2 * dimensions, CRITIC_RANK + 1, settings.width, 2)
        # A product of two zeros would have no gradient.
        nn.init.normal_(self.of_data.head.weight, std=0.02)
        self.forward_form: Mixture | None = None
        self.inverse_form: Mixture | Framed | None = None
        if blueprint.guided:
            kind = "mixture" if blueprint.architecture == "mixture" else "gaussian"
            self.inverse_form = Framed(dimensions, size, kind, settings)
        elif blueprint.architecture == "mixture":
            self.inverse_form = Mixture(dimensions, size, settings.components, settings)
        elif blueprint.architecture == "gaussian":
            self.forward_form = Mixture(size, 2 * dimensions, 1, settings)
        self.register_buffer("prior_mean", torch.zeros(dimensions))
        self.register_buffer("prior_precision", torch.zeros(dimensions, dimensions))

    def initialise(self, latent: Tensor, y: Tensor) -> None:
        if self.inverse_form:
            self.prior_mean, self.prior_precision = gaussian_prior(latent)
        if (summaries := self.initial_summaries(latent, y)) is not None:
            if self.forward_form:
                initialise_forward(self.forward_form, latent, self.features(latent), summaries)
            if self.inverse_form:
                self.inverse_form.initialise(latent, summaries)

    def log_likelihood(self, latent: Tensor, summaries: Tensor) -> Tensor:
        left, right, bias = self._features(latent, summaries)
        critic = (left * right).sum(-1) + bias
        if self.forward_form:
            critic = critic + self.forward_form.log_density(summaries, self.features(latent))
        if self.inverse_form:
            critic = critic + self.inverse_form.log_density(latent, summaries)
        return critic

    def loss(self, latent: Tensor, y: Tensor) -> Tensor:
        """Minus the InfoNCE bound on the mutual information (van den Oord et al. 2018).

        Few of a batch's contrasts fall within a narrow posterior, so they hardly fix its shape.
        The inverse form therefore also follows the gradient of its own log density, which has the
        same optimum. That leaves the loss's value, by which critics are compared, as it is.
        """
        critic, own = self.contrasts(latent, self.embedding(y))
        bound = critic.log_softmax(1).diagonal().mean() + math.log(len(latent))
        return -bound if own is None else -bound - OWN_WEIGHT * (own - own.detach()).mean()

    def contrasts(self, latent: Tensor, summaries: Tensor) -> tuple[Tensor, Tensor | None]:
        """`log_likelihood` of summaries[i] and latent[j], for all i and j, and the inverse form's
        log density of each row's own parameters."""
        left, right, bias = self._features(latent, summaries)
        critic = torch.addmm(bias, left, right.T)
        if self.forward_form:
            gaussians = self.forward_form.gaussians(self.features(latent))
            critic = critic + gaussians.pairwise(summaries).T
        if not self.inverse_form:
            return critic, None
        inverse = self.inverse_form.gaussians(summaries).pairwise(latent)
        return critic + inverse, inverse.diagonal()

    def _features(self, latent: Tensor, summaries: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Bounded, so that no ratio can outgrow the prior where nothing was simulated.
        bounded = latent.clamp(-MAX_LATENT, MAX_LATENT)
        outputs = self.of_parameters(self.features(bounded))
        # The inverse form starts as a posterior, which the prior is divided out of.
        offset = bounded - self.prior_mean
        bias = outputs[..., 0] + (offset @ self.prior_precision * offset).sum(-1) / 2
        return self.of_data(summaries[..., self.frame_values :]), outputs[..., 1:], bias


def gaussian_prior(latent: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and precision of the rows, drawn towards the standard normal's if they are few."""
    rows, dimensions = latent.shape
    mean = latent.sum(0) / (rows + dimensions)
    scatter = (latent - mean).T @ (latent - mean) + torch.eye(dimensions, device=latent.device)
    return mean, (scatter / rows).inverse()


def initialise_forward(
    density: Mixture | Flow, latent: Tensor, features: Tensor, y: Tensor
) -> None:
    """Start a density of y. The residuals of a poor linear fit are correlated, unlike the noise."""
    correlated = is_linear(*(as_array(values[:10_000]) for values in (y, latent, features)))
    density.initialise(y, features, correlated)
