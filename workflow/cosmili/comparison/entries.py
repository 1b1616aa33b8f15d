"""The results folders and outside chains that are compared."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.readers.chain_formats import Draws, files_of, load_chain
from cosmili.readers.chains import ChainSettings, read_chain, under_our_names
from cosmili.report.tables import rank
from cosmili.results import Results


@dataclass(frozen=True)
class Entry:
    """One chain of the comparison, with what its results folder tells of it."""

    title: str
    draws: Draws
    result: dict[str, Any] = field(default_factory=dict)  # from summary.json, if it is cosmili's
    # If its results folder tells: the arrays that it analysed, and those that they were made from.
    analysed: list[Array] = field(default_factory=list)
    observed: list[Array] = field(default_factory=list)


def open_entry(given: str, settings: ChainSettings) -> Entry:
    """Opens an argument `[TITLE=]FOLDER[:OBSERVATION][/METHOD]` or `[TITLE=]CHAIN`."""
    title, _, place = ("", "", given) if Path(given).exists() else given.rpartition("=")
    folder, _, choice = (place, "", "") if Path(place).exists() else place.partition(":")
    if (Path(folder).expanduser() / "manifest.json").exists():
        entry = _of_results(Results(Path(folder).expanduser()), choice)
    else:
        entry = _of_chain(Path(place).expanduser(), settings)
    return replace(entry, title=title or entry.title)


def distinct(entries: Sequence[Entry]) -> list[Entry]:
    """The entries, with a number added to each title that is already taken."""
    seen, found = Counter[str](), []
    for entry in entries:
        seen[entry.title] += 1
        found.append(
            replace(entry, title=entry.title + f" ({seen[entry.title]})" * (seen[entry.title] > 1))
        )
    return found


def _of_results(results: Results, choice: str) -> Entry:
    observations = results.summary["observations"]
    name, _, method = choice.partition("/")
    if name and not method and name not in observations:
        name, method = "", name
    if not name and len(observations) > 1:
        raise InputError(
            f"{results.folder} has several observations. Name one, as in "
            f"{results.folder}:{next(iter(observations))}."
        )
    name = name or next(iter(observations))
    if name not in observations:
        raise InputError(f"there is no observation '{name}'. {suggestion(name, observations)}")
    found = observations[name]
    if method and method not in found:
        raise InputError(f"{results.folder} has no '{method}'. {suggestion(method, found)}")
    method = method or min(found, key=lambda each: rank(found[each]))
    if found[method].get("blind"):
        raise InputError(f"{results.folder} is blind, and a comparison would unblind it.")
    draws = read_chain(results.folder / "chains" / name / method, ChainSettings(), {})
    title = results.summary["name"] + f":{choice}" * bool(choice)
    result = found[method] | {"method": method}
    return Entry(title, draws, result, *_data_behind(results, name, method))


def _of_chain(path: Path, settings: ChainSettings) -> Entry:
    root = path.with_suffix("") if path.suffix in (".txt", ".paramnames") else path
    files_of(root)  # which refuses a path that holds no chain
    draws = load_chain(root, settings.burn_in)
    # One --rename serves all the chains, so each takes only the names that it has.
    rename = {old: new for old, new in settings.rename.items() if old in draws.values}
    entry = Entry(root.name, under_our_names(draws, root, rename, {}))
    # A chain at RESULTS/chains/OBSERVATION/METHOD has its data beside it.
    observation = root.absolute().parent
    if observation.parent.name == "chains":
        with suppress(InputError, KeyError):
            data = _data_behind(Results(observation.parents[1]), observation.name, root.name)
            return Entry(entry.title, entry.draws, {}, *data)
    return entry


def _data_behind(
    results: Results, observation: str, method: str
) -> tuple[list[Array], list[Array]]:
    """The parts and statistics that a method analysed, and the parts that those were made from."""
    parts, recipe = results.observation(observation), results.recipe(method)
    if not isinstance(parts, dict):
        return [parts], [parts]
    listed = results.summary["observations"][observation][method].get("data", parts)
    analysed = [name for name in listed if name in parts]
    # An observation may give a statistic without the part that it is made from.
    origins = {recipe.origin(name) if recipe.origin(name) in parts else name for name in analysed}
    return [parts[name] for name in analysed], [parts[name] for name in origins]
