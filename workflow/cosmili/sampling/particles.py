"""A population of points, and the coroutines that ask for their likelihood.

The sampler is written for one observation. Wherever it needs the likelihood it yields its points
and is sent their values, so that `run_together` can serve many observations with one call.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.prior import Prior
from cosmili.core.progress import OnProgress

Result = TypeVar("Result")

# latent (m, n, d) and the indices of its m observations -> log likelihoods (m, n)
BatchedLogLikelihood = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Particles:
    latent: Array  # (n, d)
    log_prior: Array  # (n,), in the latent space
    log_likelihood: Array  # (n,)

    @classmethod
    def at(cls, latent: Array, log_likelihood: Array, prior: Prior) -> "Particles":
        log_prior = prior.latent_log_density(latent)
        return cls(latent, _zero_where_undefined(log_prior), _zero_where_undefined(log_likelihood))

    def __len__(self) -> int:
        return len(self.latent)

    def __getitem__(self, rows: Array | int) -> "Particles":
        return Particles(self.latent[rows], self.log_prior[rows], self.log_likelihood[rows])

    def log_target(self, power: float) -> Array:
        return self.log_prior + power * self.log_likelihood

    def replaced(self, where: Array, other: "Particles") -> "Particles":
        return Particles(
            np.where(where[:, None], other.latent, self.latent),
            np.where(where, other.log_prior, self.log_prior),
            np.where(where, other.log_likelihood, self.log_likelihood),
        )

    @property
    def features(self) -> Array:
        """What must mix, of shape (d + 1, n). The likelihood sees across a thin, curved ridge."""
        return np.vstack([self.latent.T, self.log_likelihood])


def joined(populations: Sequence[Particles]) -> Particles:
    return Particles(
        np.concatenate([p.latent for p in populations]),
        np.concatenate([p.log_prior for p in populations]),
        np.concatenate([p.log_likelihood for p in populations]),
    )


# Yields latent points, is sent them back as particles, and returns a result in the end.
Task = Generator[Array, Particles, Result]


def run_together(
    tasks: Sequence[Task[Result]],
    log_likelihood: BatchedLogLikelihood,
    prior: Prior,
    progress: OnProgress | None = None,
) -> list[tuple[Result, int]]:
    """The result of each observation's task, and the number of likelihood calls that it made."""
    requests = {index: next(task) for index, task in enumerate(tasks)}
    results: dict[int, Result] = {}
    calls = np.zeros(len(tasks), dtype=int)
    while requests:
        # Tasks ask for more points as they go on. Serving the smallest keeps them in step.
        size = min(map(len, requests.values()))
        served = [index for index, latent in requests.items() if len(latent) == size]
        latent = np.stack([requests.pop(index) for index in served])
        answers = Particles.at(latent, log_likelihood(latent, np.array(served)), prior)
        calls[served] += size
        for row, index in enumerate(served):
            try:
                requests[index] = tasks[index].send(answers[row])
            except StopIteration as finished:
                results[index] = finished.value
        if progress:
            progress(
                f"{len(results)} of {len(tasks)} sampled, {calls.sum():,} likelihood calls",
                len(results) / len(tasks),
            )
    return [(results[index], int(count)) for index, count in enumerate(calls)]


def _zero_where_undefined(log_density: Array) -> Array:
    """NaN and infinities count as zero density, and so do stand-ins for them such as −1e300."""
    values = np.asarray(log_density, dtype=float)
    return np.where(abs(values) < 1e100, values, -np.inf)
