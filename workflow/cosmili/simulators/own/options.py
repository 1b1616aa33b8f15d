"""The options that the user's simulator has, whether it is a function or a command."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError
from cosmili.core.sections import found_in
from cosmili.readers.files import DataFile
from cosmili.readers.surveys.covariance import checked_covariance, read_matrix
from cosmili.simulators.base import Simulator
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.own.folders import WorkingFolders
from cosmili.simulators.own.habits import Habits
from cosmili.simulators.own.masks import MaskedSimulator, masked_like
from cosmili.simulators.own.settings import OwnSettings, Running
from cosmili.simulators.spectrum.options import OwnSpectrum, check_spectrum_names
from cosmili.simulators.spectrum.support import SpectrumSimulator, Support
from cosmili.statistics.recipe import Recipe
from cosmili.usercode.code import UserCode
from cosmili.usercode.reference import CodeReference


class OwnOptions(SimulatorOptions, OwnSettings):
    covariance: DataFile | None = None
    """The covariance of the noise, as a text or .npy matrix. It saves BOLFI simulations."""
    spectrum: OwnSpectrum | None = None
    """Makes it a simulator of a power spectrum, which `selfi` can then reconstruct."""

    _habits: Habits | None = None
    _at_once: int | None = None
    _unstored: Recipe | None = None

    @property
    def extras(self) -> tuple[str, ...]:
        return "log_likelihood", "covariance"

    @property
    def environment(self) -> DataFile | None:
        """The file of a conda environment that must be built for it."""
        return None

    @property
    @abstractmethod
    def code(self) -> UserCode: ...

    @property
    @abstractmethod
    def working_folder(self) -> Path: ...

    @property
    @abstractmethod
    def seeding_advice(self) -> str: ...

    def adapted(self, habits: Habits, at_once: int | None = None) -> Self:
        """A copy that allows for a trial's findings. `at_once` sets how many rows run together."""
        copy = self.model_copy()
        copy._habits, copy._at_once = habits, at_once
        return copy

    def reduced(self, unstored: Recipe) -> Self:
        """A copy whose rows each go through this recipe as soon as they are made."""
        copy = self.model_copy()
        copy._unstored = unstored
        return copy

    def cut(self, values: Array) -> Array:
        if self._habits is None:  # until it has run, any value may turn out to be masked
            return np.where(np.isnan(values), 0.0, values)
        return values if self._habits.mask is None else masked_like(values, self._habits.mask)

    @property
    def has_likelihood(self) -> bool:
        return self.log_likelihood is not None

    @property
    def cheap(self) -> bool:
        return False

    @property
    def uses_gpu(self) -> bool:
        return bool(self.resources.gpu)

    @property
    def library(self) -> str | None:
        return None

    @property
    def read_while_running(self) -> list[DataFile]:
        return self.files

    def import_code(self) -> None:
        from cosmili.simulators.own.function import import_apart

        for reference in found_in(self, CodeReference):
            import_apart(reference)

    def needs(self) -> dict[str, int]:
        return self.resources.model_dump(include={"mem_mb", "runtime"}, exclude_none=True)

    def support(self) -> Support | None:
        return self.spectrum.support() if self.spectrum else None

    def check(self, names: Sequence[str]) -> None:
        if support := self.support():
            check_spectrum_names(support, names)

    def input_names(self, names: Sequence[str]) -> Sequence[str]:
        """The names of the values that the user's code gets."""
        support = self.support()
        return support.names + support.passed_on(names) if support else names

    def _taking(self, names: Sequence[str], inner: Simulator, *, forks: bool) -> Simulator:
        support = self.support()
        inner = SpectrumSimulator(inner, support, names, forks=forks) if support else inner
        return MaskedSimulator(inner, self._habits.mask if self._habits else None)

    def _running(self) -> Running:
        habits = self._habits or Habits()
        folders = WorkingFolders(self.working_folder, habits.scratch)
        return Running(folders, self._at_once, habits.layout, self._unstored)

    def noise_covariance(self) -> Array | None:
        if self.covariance is None:
            return None
        matrix = read_matrix(self.covariance.verified())
        if matrix.shape != (len(matrix), len(matrix)):
            raise InputError(f"covariance: it must be square, but has the shape {matrix.shape}.")
        return checked_covariance(matrix)

    def identity(self) -> dict[str, Any]:
        ignored = (*self.extras, "resources", "time_limit", "fixed_noise")
        return {key: value for key, value in super().identity().items() if key not in ignored}


def own_in(value: Any) -> list[OwnOptions]:
    """The user's simulator, or those among the probes of a joint one."""
    return list(found_in(value, OwnOptions))
