"""What the sequential methods share: a fixed chain of rounds for each observation."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from cosmili.core.sections import Count, MethodSettings
from cosmili.core.seeds import derive_seed
from cosmili.methods.method import Method
from cosmili.tasks.shared import Shared
from cosmili.tasks.source import SHARD, Shards
from cosmili.tasks.task import Runs, Stage, Task

# Each round is a link in a chain of jobs, which Snakemake resolves by recursion.
Rounds = Annotated[int, Field(ge=2, le=50)]
PROPOSAL = "rounds/{method}/{observation}/{key}-{round_index}.npz"
SIMULATE = Stage(
    "cosmili.methods.round_shards:simulate_round", SHARD, Runs.SIMULATOR, permanent=True
)


class RoundSettings(MethodSettings):
    shard_size: Count | None = None
    """Simulations per job. By default 10,000, or a quarter of a round for your own simulator."""

    def for_proposals(self) -> Self:
        """A copy with only what decides the simulations of a round, however many rounds follow."""
        return self.without("rounds", "shard_size")

    @abstractmethod
    def rows(self, round_index: int, dimensions: int) -> int: ...


class Sequential(Method):
    needs_simulator = True
    propose: ClassVar[Stage]
    conclude: ClassVar[Stage]
    # Whether a seed that a proposal repeats must repeat its noise.
    matched: ClassVar[bool] = False

    @property
    def simulations_per_observation(self) -> int:
        return sum(map(self._rows, range(self.options.rounds)))

    def sample(self, shared: Shared, batch: int) -> Task:
        observations = {
            name: self._about(shared, name) | {"rounds": self.rounds(shared, name)}
            for name in shared.batches[batch]
        }
        given = self.given(shared) | self.given_to_conclude() | {"observations": observations}
        return shared.task(self.conclude, given, method=self.name, batch=batch)

    def rounds(self, shared: Shared, observation: str) -> list[dict[str, Any]]:
        """The task of each round's proposal, and its shards."""
        settings, view = self.options.for_proposals(), self.view(shared)
        rounds: list[dict[str, Any]] = []
        given = self.given(shared) | self._about(shared, observation) | {"settings": settings}
        for index in range(self.options.rounds):
            place: Any = {"method": self.name, "observation": observation, "round_index": index}
            proposal = shared.task(self.propose, given | {"rounds": list(rounds)}, **place)
            shards = shared.shards(
                SIMULATE,
                {"proposal": proposal, "model": view.model(), "matched": self.matched},
                f"{self.name}-round{index}",
                [self._rows(index)],
                size=self.options.shard_size,
                size_if_costly=-(-self._rows(index) // 4),
                about={
                    "observation": observation,
                    "data": view.data(observation).identity,
                    "prior": self.problem.prior_section.identity(),
                    self.name: settings.identity(),
                },
            )
            rounds.append({"proposal": proposal, "shards": shards})
        return rounds

    def simulations(self, shared: Shared, observation: str) -> list[Shards]:
        return [each["shards"] for each in self.rounds(shared, observation)]

    def given(self, shared: Shared) -> dict[str, Any]:
        """The arguments of both of its stages, `propose` and `conclude`."""
        return {"prior": self.problem.prior_section}

    def given_to_conclude(self) -> dict[str, Any]:
        return {"settings": self.options.for_proposals(), "draws": self.problem.draws}

    def _about(self, shared: Shared, observation: str) -> dict[str, Any]:
        seed = derive_seed(self.problem.seed, self.name, observation)
        return {"data": self.view(shared).data(observation), "seed": seed}

    def _rows(self, index: int) -> int:
        return self.options.rows(index, self.problem.dimensions)
