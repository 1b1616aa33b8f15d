"""A results folder, opened from Python. It needs neither the config nor the simulator."""

import json
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.errors import InputError, suggestion
from cosmili.core.formats import check_format
from cosmili.core.parts import Parts
from cosmili.core.sections import found_in
from cosmili.problem.new_prior import ChainPrior
from cosmili.problem.observer import Observer
from cosmili.problem.prior_section import PriorSection
from cosmili.problem.shapes import Shapes
from cosmili.statistics.recipe import Recipe
from cosmili.storage.sets import SimulationSet
from cosmili.usercode.code import UserCode
from cosmili.usercode.versions import Versions

if TYPE_CHECKING:
    from getdist import MCSamples

    from cosmili.estimators.design.learned import Design
    from cosmili.estimators.posterior import NeuralPosterior

Data = npt.ArrayLike | Mapping[str, npt.ArrayLike]  # one array, or each part under its name


class Results:
    """A finished analysis. Theta has a column for every name in `names`, fixed ones included."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = json.loads(self._existing("manifest.json").read_text())
        check_format(self._manifest["format"], folder)
        prior, training = self._manifest["prior"], self._manifest["training_prior"]
        self.prior = ChainPrior.model_validate(prior).build()
        same = prior == training
        self._training_prior = self.prior if same else PriorSection.model_validate(training).build()
        self._posteriors: dict[str, NeuralPosterior] = {}
        self.names = self.prior.names

    def __repr__(self) -> str:
        listed = {key: list(self._manifest[key]) for key in ("estimators", "observations")}
        return f"Results({str(self.folder)!r}, names={self.names}, {listed})"

    @cached_property
    def simulations(self) -> SimulationSet:
        """The training set, with `.theta` and `.x`, or `.pairs(start, stop)` for part of it."""
        if not self._manifest["simulations"]:
            raise InputError("this analysis has no simulations.")
        return SimulationSet([self._existing(path) for path in self._manifest["simulations"]])

    @cached_property
    def summary(self) -> dict[str, Any]:
        return json.loads(self._existing("summary.json").read_text())

    def observation(self, name: str) -> Array | Parts:
        """The analysed data: an array or, if they have parts or statistics, a dictionary."""
        stored = np.load(
            self._existing(_entry(self._manifest["observations"], name, "observation"))
        )
        return stored if isinstance(stored, np.ndarray) else dict(stored)

    def chain(self, observation: str, method: str) -> Chain:
        if observation in self._manifest.get("blind", []):
            raise InputError(
                f"{observation} is blind. `getdist` gives its chains, centred on zero."
            )
        by_method = _entry(self._manifest["chains"], observation, "observation")
        return Chain.load(self._existing(_entry(by_method, method, "method")))

    def getdist(self, observation: str, method: str) -> "MCSamples":
        """The exported chain, with derived parameters and labels."""
        from getdist import loadMCSamples

        path = self._existing(f"chains/{observation}/{method}.txt")
        return loadMCSamples(str(path.absolute().with_suffix("")), no_cache=True)

    def posterior(self, method: str) -> "NeuralPosterior":
        if self._manifest.get("blind"):
            raise InputError("the analysis is blind, and its estimators would unblind it.")
        if method not in self._posteriors:
            from cosmili.estimators.loading import load_estimator
            from cosmili.estimators.posterior import NeuralPosterior

            members = _entry(self._manifest["estimators"], method, "estimator")
            ensemble = load_estimator([self._existing(member) for member in members])
            self._posteriors[method] = NeuralPosterior(
                ensemble, self._training_prior, self.prior, self._design
            )
        return self._posteriors[method]

    def sample(self, x: Data, method: str = "npe", *, draws: int = 10_000, seed: int = 0) -> Array:
        """Rows of theta from the posterior at the new observation `x`."""
        data, rng = self.seen_by(x, method)[None], np.random.default_rng(seed)
        (chain,) = self.posterior(method).chains(data, [rng], draws)
        if not chain.diagnostics.get("converged", True):
            raise InputError(f"the sampler did not converge at these data: {chain.diagnostics}")
        if faults := self._faults(method, chain, data[0]):
            raise InputError(" ".join(faults))
        return chain.theta

    def log_density(self, theta: npt.ArrayLike, x: Data, method: str = "npe") -> Array:
        """ln p(theta | x): normalised for NPE under its training prior, else up to a constant."""
        points, data = np.asarray(theta, dtype=float), self.seen_by(x, method)[None]
        if points.shape[-1:] != (len(self.names),):
            raise InputError(f"theta needs one column for each of {', '.join(self.names)}.")
        density = self.posterior(method).log_density(points.reshape(1, -1, len(self.names)), data)
        return density.reshape(points.shape[:-1])

    def recipe(self, method: str) -> Recipe:
        """Which statistics this method computes, and which parts of the data it keeps."""
        return Recipe.model_validate(self._manifest.get("data", {}).get(method) or {})

    def seen_by(self, x: Data, method: str = "npe") -> Array:
        """The one array that this method's estimator takes, with its statistics computed."""
        recipe = self.recipe(method)
        if recipe == Recipe() and not isinstance(x, Mapping):
            return np.asarray(x, dtype=float)
        for code in found_in(recipe, UserCode):
            if Versions(self.folder).current(code).version != code.version:
                raise InputError(f"a file that {code.by_name()} reads has changed since the run.")
        first = next(iter(self._manifest["observations"].values()))
        observer = Observer(recipe, Shapes.read(self._existing(first).parent))
        if not isinstance(x, Mapping) and len(raw := observer.shapes.raw) > 1:
            raise InputError(f"x must be a dictionary of the parts {', '.join(raw)}.")
        parts = x if isinstance(x, Mapping) else {observer.shapes.raw[0]: x}
        given = {name: np.asarray(part, dtype=float) for name, part in parts.items()}
        return observer.seen_by(recipe, observer.measured(observer.conformed(given)))

    def sbi_posterior(self, method: str = "npe") -> Any:
        """The trained estimator as one of sbi's posteriors, over the free parameters."""
        from cosmili.estimators.sbi_posterior import as_sbi_posterior

        return as_sbi_posterior(self.posterior(method), partial(self._faults, method))

    @cached_property
    def _suite(self) -> SimulationSet | None:
        """The training set if it was imported, since its design must then be learned from it."""
        paths = self._manifest["simulations"]
        return self.simulations if paths and Path(paths[0]).stem == "imported" else None

    @cached_property
    def _design(self) -> "Design | None":
        from cosmili.estimators.design.learned import design_of

        return design_of(self._suite, self._training_prior) if self._suite else None

    def _faults(self, method: str, chain: Chain, x: Array) -> list[str]:
        """The reasons why this chain lies beyond what the estimator has learned, if it does."""
        from cosmili.diagnostics.reach import check_network

        count = self._suite.independent if self._suite else None
        outcomes = check_network(self.posterior(method), chain, x, count).values()
        return [f.reason for outcome in outcomes for f in outcome.findings if f.verdict == "fail"]

    def _existing(self, relative: str) -> Path:
        if not (path := self.folder / relative).exists():
            raise InputError(f"{path} does not exist. Is this a results folder of a finished run?")
        return path


def _entry(entries: dict[str, Any], name: str, kind: str) -> Any:
    if name not in entries:
        raise InputError(f"there is no {kind} '{name}'. {suggestion(name, entries)}")
    return entries[name]
