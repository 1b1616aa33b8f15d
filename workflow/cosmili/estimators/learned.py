"""What a trained network offers, whichever backend made it."""

from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Blueprint:
    """With the settings, all that is needed to build a network again."""

    method: str  # the settings' tag
    architecture: str
    compression: str
    dimensions: int
    shape: tuple[int, ...]  # of the preprocessed data
    guided: bool = False
    emulated: bool = False  # whether its guide follows an emulator, and not a network


class Learned(nn.Module):
    """`embedding` takes the preprocessed data to the summaries that the other methods are given."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding: nn.Module = nn.Identity()

    def adapt(self, latent: Tensor, y: Tensor) -> None:
        """After training, set by these held-out rows how it is evaluated."""


class LearnedPosterior(Learned):
    def log_density(self, latent: Tensor, summaries: Tensor) -> Tensor:
        """Of latent (m, n, d) given summaries (m, 1, s), normalised."""
        raise NotImplementedError

    def sample(self, summaries: Tensor, normal: Tensor, uniform: Tensor) -> Tensor:
        """Draws given summaries (m, s), as a function of noise of shapes (m, n, d) and (m, n)."""
        raise NotImplementedError


class LearnedLikelihood(Learned):
    normalised = False  # as a density of the summaries; a ratio is not

    def log_likelihood(self, latent: Tensor, summaries: Tensor) -> Tensor:
        """Of latent (m, n, d) given summaries (m, 1, s)."""
        raise NotImplementedError
