"""An analysis's simulator, for use from Python."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from cosmili.config.checks import check_analysis
from cosmili.config.reading import read_configs
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, naming, suggestion
from cosmili.core.failures import HOPELESS_ROWS
from cosmili.core.parts import WHOLE, Parts
from cosmili.core.seeds import derive_rng
from cosmili.pipeline.launch import open_graph
from cosmili.problem.model import Model
from cosmili.problem.observer import Observer
from cosmili.results import Data
from cosmili.simulators.base import Simulator, layout_of
from cosmili.simulators.own.habits import Habits
from cosmili.simulators.own.masks import mask_of
from cosmili.tasks.mocks import first_success, mock_seeds
from cosmili.tasks.task import run_here
from cosmili.tasks.trial import try_contract

Theta = npt.ArrayLike | Mapping[str, npt.ArrayLike]


class ConfiguredSimulator:
    """The simulator of one config file.

    Theta has a column for every parameter in `names`, fixed ones included. Data are an array or, if
    they are in parts, a dictionary. No statistics are computed.
    """

    def __init__(self, config: Path) -> None:
        graph, _ = open_graph(read_configs([config]), config.parent)
        if graph.analysis.simulator is None:
            raise InputError(f"{config} has no simulator.")
        run_here(graph.shared.prerequisites)
        self._graph, self._analysis = graph, graph.analysis
        self._layout = check_analysis(self._analysis)
        self.names, self.prior = self._analysis.names, self._analysis.prior

    def __repr__(self) -> str:
        observations = list(self._analysis.observations)
        return f"ConfiguredSimulator(names={self.names}, observations={observations})"

    def observation(self, name: str) -> Array | Parts:
        """The data as a run analyses them: after the scale cuts, and with a mock's own noise."""
        analysis, observer = self._analysis, self._observer
        if name not in (known := analysis.observations):
            raise InputError(f"there is no observation '{name}'. {suggestion(name, known)}")
        with naming(f"observations.{name}"):
            if not known[name].is_mock:
                return self._shown(observer.read(known[name]))
            truth = np.tile(known[name].true_values(analysis) or [], (HOPELESS_ROWS, 1))
            _, x = first_success(
                self._simulator, self.names, truth, mock_seeds(analysis.seed, name)
            )
        return self._shown(observer.shapes.stored.split(x[0]))

    def simulate(self, theta: Theta, seeds: npt.ArrayLike | None = None) -> Array | Parts:
        """Data for one theta or for rows of it. Failed rows are NaN.

        Each row takes its noise from its entry of `seeds`. By default the noise is fresh.
        """
        theta, layout = self._by_position(theta), self._observer.shapes.stored
        rows = np.atleast_2d(theta)
        if seeds is None:
            seeds = np.random.default_rng().integers(2**64, size=len(rows), dtype=np.uint64)
        if np.size(seeds) != len(rows):
            raise InputError(f"{len(rows)} rows of theta need as many seeds, not {np.size(seeds)}.")
        if any(seed < 0 or seed % 1 for seed in np.ravel(np.array(seeds, dtype=object))):
            raise InputError("seeds must be whole numbers, and not negative.")
        x = self._simulator.simulate(rows, np.asarray(seeds, dtype=np.uint64).ravel())
        x = x if x.shape[1:] == layout.shape else np.full((len(rows), *layout.shape), np.nan)
        return self._shown(layout.split(x if np.ndim(theta) > 1 else x[0]))

    def log_likelihood(self, theta: Theta, x: Data) -> Array:
        """ln p(x | theta), for one x or one for each row. It is −inf where there is no model."""
        theta, layout = self._by_position(theta), self._observer.shapes.stored
        rows = np.atleast_2d(theta)
        if not self._model.options.has_likelihood:
            raise InputError("this simulator has no likelihood.")
        if isinstance(x, Mapping):
            if missing := [name for name in layout.shapes if name not in x]:
                raise InputError(f"x lacks the part '{missing[0]}'.")
            data = layout.join({n: _each_row(x[n], s, len(rows)) for n, s in layout.shapes.items()})
        else:
            data = _each_row(x, layout.shape, len(rows))
        if not np.isfinite(data).all():
            raise InputError("x holds NaN or infinity.")
        values = self._simulator.log_likelihood(rows, data)
        return np.where(np.isnan(values), -np.inf, values).reshape(np.shape(theta)[:-1])[()]

    @cached_property
    def _model(self) -> Model:
        """The simulator, adapted to what its trial found. The trial is run first if need be."""
        shared = self._graph.shared
        model = replace(shared.model("log_likelihood"), trial=None)
        if not (trial := shared.trial):
            return model
        if trial.path.exists():
            habits = Habits.read(trial.path)
        else:
            habits, _ = try_contract(
                shared.untried(), self.prior, self._analysis.seed, one_at_a_time=False
            )
        return replace(model, options=model.options.adapted(habits))

    @cached_property
    def _simulator(self) -> Simulator:
        return self._model.build()

    @cached_property
    def _observer(self) -> Observer:
        layout, options = self._layout, self._model.options
        if layout is None:
            theta = self.prior.draw(HOPELESS_ROWS, derive_rng(self._analysis.seed, "trial"))
            _, x = first_success(
                self._simulator, self.names, theta, mock_seeds(self._analysis.seed, "")
            )
            layout = layout_of(self._simulator, x)
            options = options.adapted(Habits(mask_of(self._simulator)))
        return Observer.of(self._analysis.data_plan, layout, options)

    def _by_position(self, theta: Any) -> Array:
        """Theta as an array. A dictionary, or a table or row of pandas, is read by its names."""
        if hasattr(theta, "keys") and any(isinstance(key, str) for key in theta.keys()):  # noqa: SIM118
            if missing := [name for name in self.names if name not in theta]:
                raise InputError(f"theta lacks {', '.join(missing)}.")
            theta = np.stack(np.broadcast_arrays(*(theta[name] for name in self.names)), axis=-1)
        rows = np.asarray(theta, dtype=float)
        if rows.ndim not in (1, 2) or rows.shape[-1] != len(self.names) or not rows.size:
            raise InputError(f"theta needs one column for each of {', '.join(self.names)}.")
        return rows

    def _shown(self, parts: Parts) -> Array | Parts:
        alone = len(parts) == 1 and (WHOLE in parts or self._model.options.map_part)
        return next(iter(parts.values())) if alone else parts


def _each_row(x: npt.ArrayLike, shape: tuple[int, ...], rows: int) -> Array:
    data = np.asarray(x, dtype=float)
    if data.shape not in (shape, (1, *shape), (rows, *shape)):
        raise InputError(f"x has the shape {data.shape}, but a simulation has {shape}.")
    return np.broadcast_to(data, (rows, *shape))
