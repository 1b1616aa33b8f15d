"""What an analysis takes from each of its files, for `cosmili check` and the report."""

from collections.abc import Collection, Iterator

from cosmili.config.analysis import Analysis
from cosmili.core.parts import WHOLE
from cosmili.core.sections import Pinned, found_in
from cosmili.problem.correlations import Correlation
from cosmili.problem.new_prior import ChainPrior
from cosmili.problem.simulations import CheapImported, Imported, SuiteFiles
from cosmili.problem.suite_data import part_sources
from cosmili.problem.theta_table import ThetaTable
from cosmili.readers.array_sources import RowFiles, column_of
from cosmili.readers.arrays import (
    column_index,
    column_name,
    describe_selection,
    is_text,
    open_array,
    read_columns,
)
from cosmili.readers.files import DataFile
from cosmili.simulators.own.options import own_in
from cosmili.simulators.spectrum.options import OwnSpectrum
from cosmili.statistics.own import OwnStatistic

DESCRIBED_OBSERVATIONS = 24
Reading = tuple[str, Pinned, str]  # the key in the config, the file, and what was taken


def describe_files(analysis: Analysis) -> list[str]:
    """One line for each use of a file, once the analysis is checked and its downloads are there."""
    readings = [*_of_model(analysis)]
    if isinstance(analysis.simulations, Imported):
        readings += _of_suite(analysis.simulations, analysis.training_prior.free_names)
    if isinstance(cheap := analysis.pretraining, CheapImported):
        readings += _of_suite(cheap, ThetaTable(cheap, analysis.training_prior).free()[0].names)
    elif cheap:
        readings += [("pretraining.simulator", *each) for each in cheap.simulator.readings()]
    readings += [
        (f"statistics.{name}", file, "which values to use")
        for name, statistic in analysis.statistics.items()
        for file in found_in(statistic, DataFile)
        if not isinstance(statistic, OwnStatistic)
    ]
    readings += _of_chains(analysis)
    given = [(name, each) for name, each in analysis.observations.items() if each.file]
    readings += [
        (f"observations.{name}", source.file, each.describe(part, analysis.simulator))
        for name, each in given[:DESCRIBED_OBSERVATIONS]
        for part, source in each.files.items()
    ]
    lines = [f"{file.by_name()} ({key}): {taken}" for key, file, taken in readings]
    if len(given) > DESCRIBED_OBSERVATIONS:
        lines.append(f"and the files of {len(given) - DESCRIBED_OBSERVATIONS:,} more observations")
    return list(dict.fromkeys(lines))


def _of_model(analysis: Analysis) -> Iterator[Reading]:
    if simulator := analysis.simulator:
        yield from (("simulator", file, taken) for file, taken in simulator.readings())
    for own in own_in(simulator):
        if own.covariance:
            yield "simulator.covariance", own.covariance, _whole(own.covariance, "covariance")
    for spectrum in found_in(simulator, OwnSpectrum):
        if isinstance(file := spectrum.wavenumbers, DataFile):
            yield "simulator.spectrum", file, _whole(file, "k")
    for tie in found_in(analysis, Correlation):
        if isinstance(file := tie.matrix or tie.covariance, DataFile):
            names = ", ".join(tie.parameters)
            yield "correlations", file, f"{_whole(file, 'covariance')}, in the order {names}"


def _of_chains(analysis: Analysis) -> Iterator[Reading]:
    def matched(names: list[str], had: Collection[str], otherwise: str) -> str:
        lacking = [name for name in names if name not in had]
        found = ", ".join(name for name in names if name in had)
        return found + f". It has no {', '.join(lacking)}, {otherwise}" * bool(lacking)

    section, columns = analysis.prior_section, analysis.columns
    if isinstance(section, ChainPrior) and section.source and (density := section.fitted()):
        taken = matched(analysis.free_names, density.names, "whose own prior therefore stands")
        yield "new_prior", section.source.chain, f"a mixture of {len(density.shares)} for {taken}"
    for title, other in analysis.plots.overlay.items():
        had = other.read(columns.expressions).values
        taken = matched(columns.names, had, "unless by another name: see `rename`")
        yield f"plots.overlay.{title}", other.chain, taken


def _whole(file: DataFile, default_key: str) -> str:
    return describe_selection(read_columns(file.path, None, default_key), None, file.path)


def _of_suite(suite: SuiteFiles, names: list[str]) -> Iterator[Reading]:
    path = suite.theta.file.path
    table = read_columns(path, suite.theta.key, "theta")
    if table.header or set(names) <= set(suite.columns):
        indices = {name: column_index(table, suite.columns.get(name, name), path) for name in names}
        taken = ", ".join(f"{name} from {column_name(table, i)}" for name, i in indices.items())
        taken += f"; {len(table.values):,} rows"
    else:
        taken = f"{describe_selection(table, None, path)}, in the order of `parameters`"
    yield f"{suite.key}.theta", suite.theta.file, _of_array(suite.theta.key) + taken
    for name, x in (sources := part_sources(suite)).items():
        key = f"{suite.key}.x" + f".{name}" * (name != WHOLE)
        if isinstance(x, RowFiles):
            first, *_, last = 2 * (paths := x.paths())
            column = column_of(suite.column, name, sources)
            taken = describe_selection(read_columns(first, x.key, "x"), column, first)
            files = f"{len(paths):,} files, {first.name} to {last.name}"
            yield key, x, f"{files}; of each, {_of_array(x.key)}{taken}"
        elif is_text(x.file.path):
            yield key, x.file, _whole(x.file, "x")
        else:
            shape = " x ".join(map(str, open_array(x.file.path, x.key, "x").shape))
            yield key, x.file, f"{_of_array(x.key)}{shape} values"


def _of_array(key: str | None) -> str:
    return f"array {key}, " if key else ""
