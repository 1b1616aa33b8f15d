"""One analysis: the whole of one YAML file."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    create_model,
    field_validator,
)

from cosmili.config.jobs import Jobs, PlanSettings
from cosmili.config.variants import Variant, VariantName, spelling
from cosmili.core.errors import InputError, suggestion
from cosmili.core.sections import MethodSettings, as_words
from cosmili.methods.importance.method import SUFFIX, refined
from cosmili.methods.method import Method
from cosmili.methods.registry import METHODS
from cosmili.problem.problem import Problem
from cosmili.report.options import PlotSettings

DEFAULT_REPLICAS, MAP_REPLICAS = 5000, 1000


def _field_of(method: str) -> str:
    return method.replace("-", "_")


METHOD_SECTIONS: dict[str, Any] = {
    _field_of(name): (method.Options, Field(default_factory=method.Options, alias=name))
    for name, method in METHODS.items()
    if method.Options is not MethodSettings
}
if TYPE_CHECKING:
    WithMethodSections = Problem
else:
    WithMethodSections = create_model("WithMethodSections", __base__=Problem, **METHOD_SECTIONS)


def _choices(variants: Mapping[str, Variant]) -> dict[str, str]:
    """All the names that `methods` may list, by their normalised spelling."""
    refinable = [
        n for n, v in variants.items() if v.method in METHODS and METHODS[v.method].refinable
    ]
    names = [*METHODS, *(name + SUFFIX for name in refinable), *variants]
    return {spelling(name): name for name in names}


def _chosen(name: str, info: ValidationInfo) -> str:
    choices = _choices(info.data.get("variants", {}))
    if spelling(name) not in choices:
        raise InputError(f"'{name}' is not a choice. {suggestion(name, choices.values())}")
    return choices[spelling(name)]


class Analysis(WithMethodSections):
    """A prior, a simulator and observations, and the methods to run on them."""

    gpu: Literal["auto"] | bool = "auto"
    """false: ask a cluster for no GPUs, and use none. true: stop if there is none to use."""
    variants: dict[VariantName, Variant] = {}
    """Methods under names of your own, each with its own settings, to list under `methods`."""
    methods: Annotated[
        list[Annotated[str, AfterValidator(_chosen)]],
        Field(min_length=1),
        BeforeValidator(as_words),
        AfterValidator(lambda names: list(dict.fromkeys(names))),
    ] = ["npe"]
    """Methods and variants. `-is` after a neural one refines it by importance sampling."""
    merit: (
        Annotated[list[str], Field(min_length=2, max_length=2), BeforeValidator(as_words)] | None
    ) = Field(None, alias="figure_of_merit")
    """The two parameters whose figure of merit is given. By default the first two that are free."""
    plots: PlotSettings = PlotSettings()
    jobs: Jobs = Jobs()
    plan: PlanSettings = PlanSettings()

    @field_validator("variants")
    @classmethod
    def _distinct_and_known(cls, variants: dict[str, Variant]) -> dict[str, Variant]:
        choices = _choices(variants)
        for name, variant in variants.items():
            if (twin := choices[spelling(name)]) != name:
                raise InputError(f"'{name}' and '{twin}' are too alike. Rename one.")
            others = {key: each for key, each in variants.items() if key != name}
            if variant.method not in (valid := _choices(others)):
                hint = suggestion(variant.method, valid.values())
                raise InputError(f"{name}: '{variant.method}' is not a choice of method. {hint}")
        return variants

    @cached_property
    def listed(self) -> list[Method]:
        """The methods under `methods`. Each gets a chain, a verdict and a contour."""
        made: dict[str, Method] = {}
        return [self._method(label, made) for label in self.methods]

    @cached_property
    def sources(self) -> list[Method]:
        """The methods that the listed ones rest on: themselves, or what they refine."""
        return list(dict.fromkeys(method.source for method in self.listed))

    @property
    def involved(self) -> list[Method]:
        """The listed methods, and any others that they refine."""
        return list(dict.fromkeys([*self.listed, *self.sources]))

    @property
    def uses_training_set(self) -> bool:
        return any(method.uses_training_set for method in self.sources)

    @cached_property
    def replicas(self) -> int:
        """How many simulations to run from each posterior, for the predictive checks."""
        if self.simulator is None:
            return 0
        if self.diagnostics.replicas is not None:
            return self.diagnostics.replicas
        if self.simulator.cheap:
            return MAP_REPLICAS if self.simulator.map_part else DEFAULT_REPLICAS
        each = sum(method.simulations_per_observation for method in self.sources)
        share = (sum(self.counts) // len(self.observations) + each) // (5 * len(self.methods))
        return min(max(share, 50), DEFAULT_REPLICAS)

    @property
    def figure_of_merit(self) -> list[str] | None:
        """The two parameters of the figure of merit, or None if only one is free."""
        pair = self.merit or self.free_names[:2]
        return pair if len(pair) == 2 else None

    @property
    def predicted(self) -> list[Method]:
        return [method for method in self.listed if method.predicted and self.replicas]

    def _method(self, label: str, made: dict[str, Method]) -> Method:
        if label not in made:
            variant = self.variants.get(label)
            name = variant.method if variant else spelling(label)
            start = None
            if unrefined := refined(name):
                start = self._method(_choices(self.variants)[unrefined], made)
            method = METHODS[start.name + SUFFIX if start else name]
            own = getattr(self, _field_of(label), None) if label in METHODS else None
            options = variant.settings if variant else own or method.Options()
            made[label] = method(label, options, self, start)
        return made[label]
