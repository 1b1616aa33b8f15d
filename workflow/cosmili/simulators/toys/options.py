"""Options of the small test problems whose posteriors are known."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cosmili.core.errors import InputError
from cosmili.core.jax_setup import configure_jax
from cosmili.simulators.base import Simulator
from cosmili.simulators.options import SimulatorOptions

ToyName = Literal[
    "bernoulli_glm",
    "bernoulli_glm_raw",
    "gaussian_linear",
    "gaussian_linear_uniform",
    "gaussian_mixture",
    "lampe",
    "lotka_volterra",
    "sir",
    "slcp",
    "slcp_distractors",
    "two_moons",
    "unit_gaussian",
]


class Sizes(NamedTuple):
    parameters: int
    data: int


# None: any number of parameters, and one data value for each.
SIZES: dict[ToyName, Sizes | None] = {
    "bernoulli_glm": Sizes(10, 10),
    "bernoulli_glm_raw": Sizes(10, 100),
    "gaussian_linear": None,
    "gaussian_linear_uniform": None,
    "gaussian_mixture": None,
    "lampe": Sizes(3, 2),
    "lotka_volterra": Sizes(4, 20),
    "sir": Sizes(2, 10),
    "slcp": Sizes(5, 8),
    "slcp_distractors": Sizes(5, 100),
    "two_moons": Sizes(2, 2),
    "unit_gaussian": None,
}


class ToyOptions(SimulatorOptions):
    """A test problem with an exact likelihood. It takes its parameters by position."""

    name: ToyName
    """One of the ten sbibm tasks, `lampe` (its tutorial) or `unit_gaussian` (θ plus unit noise)."""

    @property
    def description(self) -> str:
        return f"the test problem {self.name}"

    @property
    def citations(self) -> tuple[str, ...]:
        return () if self.name in ("lampe", "unit_gaussian") else ("Lueckmann et al. 2021",)

    @property
    def normalised_likelihood(self) -> bool:
        # Neither the number of spike trains that share a summary, nor the density of the nearly
        # singular distractors, can be computed.
        return self.name not in ("bernoulli_glm", "slcp_distractors")

    def check(self, names: Sequence[str]) -> tuple[int, ...]:
        sizes = SIZES[self.name] or Sizes(len(names), len(names))
        if len(names) != sizes.parameters:
            raise InputError(
                f"{self.name} takes {sizes.parameters} parameters, but `parameters` gives "
                f"{len(names)}. List {sizes.parameters}, in the simulator's order."
            )
        return (sizes.data,)

    def build(self, names: Sequence[str]) -> Simulator:
        configure_jax()
        from cosmili.simulators.toys.models import build_toy

        return build_toy(self.name)
