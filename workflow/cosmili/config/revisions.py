"""Files from which release 0.1.0 took other numbers. Marking them changes the keys of all that
rests on them, in every format, and leaves the keys of other analyses alone."""

from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from cosmili.config.analysis import Analysis
from cosmili.core.errors import InputError
from cosmili.core.sections import Section
from cosmili.problem.observations import Observation
from cosmili.problem.simulations import Imported
from cosmili.readers.array_sources import ArrayFile, RowFiles
from cosmili.readers.arrays import is_text, read_columns, select_column
from cosmili.readers.surveys.files import is_survey_file
from cosmili.readers.tables import Table
from cosmili.simulators.options import SimulatorOptions
from cosmili.simulators.probe import Probe

S = TypeVar("S", bound=Section)
# The one download of that release with a column of text. It may not be there yet to look at.
NAMED_ROWS = "jla/jla_lcparams.txt"


def with_revisions(analysis: Analysis) -> Analysis:
    """The analysis with such files marked. An unreadable one is left for the checks to report."""
    simulator, simulations = analysis.simulator, analysis.simulations
    changes: dict[str, Any] = {"observations": dict(analysis.observations)}
    for name, observation in analysis.observations.items():
        with suppress(InputError):
            if _observation_differs(observation, simulator):
                changes["observations"][name] = _marked(observation, "file")
    with suppress(InputError):
        if simulator and (
            fields := list(
                simulator.revised_files(Probe.whole(simulator, analysis.names).inputs.names)
            )
        ):
            changes["simulator"] = _marked(simulator, *fields)
    with suppress(InputError):
        if isinstance(simulations, Imported) and _suite_differs(simulations):
            changes["simulations"] = _marked(simulations, "theta")
    return analysis.model_copy(update=changes)


def _marked(section: S, *fields: str) -> S:
    def mark(file: Any) -> Any:
        if isinstance(file, ArrayFile):
            return _marked(file, "file")
        return file.model_copy(update={"revised": True})

    return section.model_copy(update={name: mark(getattr(section, name)) for name in fields})


def _observation_differs(observation: Observation, simulator: SimulatorOptions | None) -> bool:
    if not isinstance(source := observation.file, ArrayFile):
        return False
    file, column = source.file, observation.column
    if isinstance(column, dict):
        return False
    if file.download:
        return file.download == NAMED_ROWS and column is not None
    if simulator and not source.key and is_survey_file(file.path):
        return False
    if simulator and (former := simulator.formerly_observed(file.path)) is not None:
        if column is None:
            now = simulator.read_observation(file.path)
        else:
            now = select_column(read_columns(file.path, source.key, "x"), column, file.path)
        return now is None or not np.array_equal(former, now)
    table = read_columns(file.path, source.key, "x")
    return _columns_moved(table, column)


def _suite_differs(suite: Imported) -> bool:
    theta = read_columns(suite.theta.file.path, suite.theta.key, "theta")
    if theta.new_header or theta.new_cells:
        return True
    if isinstance(x := suite.x, dict) or isinstance(suite.column, dict):
        return False
    if isinstance(x, RowFiles):
        return _columns_moved(read_columns(x.paths()[0], x.key, "x"), suite.column)
    return is_text(x.file.path) and read_columns(x.file.path, None, "x").new_cells


def _columns_moved(table: Table, column: int | str | None) -> bool:
    """Whether that release took another column, as it did not count those without numbers."""
    if isinstance(column, str):
        return table.new_cells or table.new_header
    return table.new_cells or any(index < (column or 0) for index in table.faults)
