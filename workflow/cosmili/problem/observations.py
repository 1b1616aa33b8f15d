"""The data to analyse: a file, values, or a mock."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import field_validator, model_validator

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.core.parts import WHOLE, Parts, missing_part
from cosmili.core.sections import Section, as_list
from cosmili.problem.prior_section import PriorSection
from cosmili.readers.array_sources import ArrayFile, FileOrParts, PartName, column_of
from cosmili.readers.arrays import describe_selection, named_arrays, read_columns, select_column
from cosmili.readers.surveys.files import is_survey_file
from cosmili.simulators.options import SimulatorOptions


class Observation(Section):
    """One data set."""

    file: FileOrParts | None = None
    """A text, .npy, .npz, HDF5, zarr, FITS or survey file. For data in parts, one with an array for
    each part, or a file under each part's name."""
    column: int | str | dict[str, int | str] | None = None
    """Which column of the file holds the data, by name or counted from 1 as they stand in it. For
    several files, that of each part under its name."""
    values: list[Any] | dict[PartName, list[Any]] | None = None
    """The data themselves, or those of each part under its name."""
    truth: dict[str, float | list[float]] | None = None
    """The value of each free parameter, marked in plots. Alone, it asks for a mock."""

    @field_validator("values", mode="before")
    @classmethod
    def _numbers(cls, given: Any) -> Any:
        if isinstance(given, dict) and given:
            return {name: cls._numbers(as_list(each)) for name, each in given.items()}
        try:
            return np.array(as_list(given), dtype=float).tolist()
        except (TypeError, ValueError):
            raise InputError("give a list of numbers, or of equally long lists.") from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.file and self.values is not None:
            raise InputError("give file or values, not both.")
        if self.is_mock and self.truth is None:
            raise InputError("give file or values, or truth for a mock.")
        return self

    @property
    def is_mock(self) -> bool:
        return self.file is None and self.values is None

    def true_values(self, section: PriorSection) -> list[float] | None:
        """The truth as a row of theta, fixed parameters included, or None if none is given."""
        if self.truth is None:
            return None
        values = {
            column: parameter.fixed
            for name, parameter in section.parameters.items()
            for column in parameter.columns(name)
        }
        for name, given in self.truth.items():
            columns = section.expand([name])
            if columns[0] not in values:
                raise InputError(f"truth: unknown parameter '{name}'. {suggestion(name, values)}")
            if isinstance(given, list) and len(given) != len(columns):
                raise InputError(f"truth: {name} needs {len(columns)} value(s), not {len(given)}.")
            values |= dict(zip(columns, np.broadcast_to(given, len(columns)), strict=True))
        if missing := [name for name, value in values.items() if value is None]:
            raise InputError(f"truth: add a value for {', '.join(missing)}.")
        return np.array(list(values.values()), dtype=float).tolist()

    def read(
        self,
        simulator: SimulatorOptions | None,
        raw: Sequence[str] = (WHOLE,),
        derived: Sequence[str] = (),
    ) -> Parts:
        """The data by part, for a simulation with the parts `raw` and the statistics `derived`."""
        names, given = [*raw, *derived], self.file or self.values
        if isinstance(given, ArrayFile):
            given = (
                self._by_name(given, simulator, names)
                or self._for_each(given, simulator, raw)
                or given
            )
        if not isinstance(given, dict) and raw[1:]:
            raise InputError(
                f"a simulation has the parts {', '.join(raw)}. Give an .npz file with an array of "
                "each name, or `file: {PART: FILE, ...}`."
            )
        sources: dict[str, Any] = given if isinstance(given, dict) else {raw[0]: given}
        if unknown := [name for name in sources if name not in names]:
            raise missing_part(unknown[0], names)
        return {
            name: self._from_file(each, simulator, name, sources) if self.file else np.array(each)
            for name, each in sources.items()
        }

    @property
    def files(self) -> dict[str, ArrayFile]:
        return {WHOLE: self.file} if isinstance(self.file, ArrayFile) else self.file or {}

    @property
    def may_be_parts(self) -> bool:
        """Whether it may hold several parts, which can be read only once their names are known."""
        if not isinstance(source := self.file or self.values, ArrayFile):
            return isinstance(source, dict)
        return not source.key and len(named_arrays(source.file.verified())) > 1

    def describe(self, name: str, simulator: SimulatorOptions | None) -> str:
        """What is taken from one of its `files`, in words."""
        source, simulator = self.files[name], _maker(simulator, name)
        path, key = source.file.verified(), source.key
        if simulator and self._by_simulator(source, simulator) is not None:
            return simulator.describe_observation(path)
        if simulator and is_survey_file(path) and not key:
            return "the measurements of each probe"
        if not key and len(held := named_arrays(path)) > 1:
            return f"of its arrays {', '.join(held)}, those that are named as a simulation's parts"
        taken = describe_selection(
            read_columns(path, key, name), column_of(self.column, name, self.files), path
        )
        return f"array {key}, {taken}" if key else taken

    def _by_name(
        self, source: ArrayFile, simulator: SimulatorOptions | None, names: Sequence[str]
    ) -> dict[str, ArrayFile]:
        """The arrays of a file that bear these names, in any letter case."""
        path = source.file.verified()
        if source.key or (simulator and self._by_simulator(source, simulator) is not None):
            return {}
        held = {name.lower(): name for name in named_arrays(path)}
        held |= {name: name for name in named_arrays(path)}
        keys = {name: held.get(name) or held.get(name.lower()) for name in names}
        return {name: source.model_copy(update={"key": key}) for name, key in keys.items() if key}

    def _for_each(
        self, source: ArrayFile, simulator: SimulatorOptions | None, parts: Sequence[str]
    ) -> dict[str, ArrayFile]:
        """The same file for every part, if it is a survey's that has each probe's measurements."""
        probes = [simulator.of_part(name) if simulator else None for name in parts]
        whole = all(probe and self._by_simulator(source, probe) is not None for probe in probes)
        return dict.fromkeys(parts, source) if whole else {}

    def _from_file(
        self,
        source: ArrayFile,
        simulator: SimulatorOptions | None,
        name: str,
        parts: Collection[str],
    ) -> Array:
        path, simulator = source.file.verified(), _maker(simulator, name)
        if simulator and (data := self._by_simulator(source, simulator)) is not None:
            return data
        return select_column(
            read_columns(path, source.key, name), column_of(self.column, name, parts), path
        )

    def _by_simulator(self, source: ArrayFile, simulator: SimulatorOptions) -> Array | None:
        """The data as the simulator reads this file. None if it cannot, or the user has chosen."""
        path = source.file.path
        if source.key or (self.column is not None and not is_survey_file(path)):
            return None
        return simulator.read_observation(path)


def _maker(simulator: SimulatorOptions | None, part: str) -> SimulatorOptions | None:
    return simulator and (simulator.of_part(part) or simulator)


def load_data(paths: Mapping[str, Path]) -> Array:
    """The data that were written at these paths, with a row for each observation."""
    return np.stack([np.load(path) for path in paths.values()])
