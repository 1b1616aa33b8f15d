"""Several results or outside chains, side by side."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.diagnostics.limits import constraint
from cosmili.problem.labels import default_label
from cosmili.readers.chains import (
    ChainSettings,
    Draws,
    files_of,
    load_chain,
    read_chain,
    under_our_names,
)
from cosmili.report.tables import rank
from cosmili.report.tension import independent, tension
from cosmili.results import Results
from cosmili.sampling.weights import effective_size
from cosmili.statistics.overlap import share_data

MOST_SHOWN = 7
# Where several are shared, these come first.
USUAL = ("S8", "Omega_m", "sigma8", "w0", "wa", "h")


@dataclass(frozen=True)
class Entry:
    title: str
    draws: Draws
    result: dict[str, Any] = field(default_factory=dict)  # from summary.json, if it is cosmili's
    # If its results folder tells: the arrays that it analysed, and those that they were made from.
    analysed: list[Array] = field(default_factory=list)
    observed: list[Array] = field(default_factory=list)


def open_entry(given: str, settings: ChainSettings) -> Entry:
    """`[TITLE=]FOLDER[:OBSERVATION][/METHOD]`, or `[TITLE=]CHAIN`."""
    title, _, place = ("", "", given) if Path(given).exists() else given.rpartition("=")
    folder, _, choice = (place, "", "") if Path(place).exists() else place.partition(":")
    if (Path(folder).expanduser() / "manifest.json").exists():
        entry = _of_results(Results(Path(folder).expanduser()), choice)
    else:
        entry = _of_chain(Path(place).expanduser(), settings)
    return replace(entry, title=title or entry.title)


def distinct(entries: Sequence[Entry]) -> list[Entry]:
    seen, found = Counter[str](), []
    for entry in entries:
        seen[entry.title] += 1
        found.append(
            replace(entry, title=entry.title + f" ({seen[entry.title]})" * (seen[entry.title] > 1))
        )
    return found


def choose_parameters(entries: Sequence[Entry], asked: Sequence[str]) -> list[str]:
    """By default those that all have, or else those that any two have."""
    counts = Counter(name for entry in entries for name in entry.draws.values)
    for name in asked:
        if name not in counts:
            raise InputError(f"no chain has the parameter '{name}'. {suggestion(name, counts)}")
    if asked:
        return list(dict.fromkeys(asked))
    if (most := max(counts.values())) < 2:
        lists = "; ".join(f"{e.title} has {', '.join(e.draws.values)}" for e in entries)
        raise InputError(f"no two share a parameter: {lists}. Use --rename THEIRS=OURS.")
    shared = [name for name, count in counts.items() if count == most]
    # Not the twins, such as H0 beside h, that were added for matching alone.
    written = [name for name in shared if any(name in each.draws.labels for each in entries)]
    shared = [name for name in shared if name in (*USUAL, *written)] or shared
    shared.sort(key=lambda name: (*USUAL, name).index(name))
    twins = _twins(entries, shared)
    return [name for name in shared if name not in twins][:MOST_SHOWN]


def compare(entries: Sequence[Entry], names: Sequence[str]) -> dict[str, Any]:
    """The content of comparison.json."""
    return {
        "parameters": list(names),
        "chains": {entry.title: _described(entry, names) for entry in entries},
        "pairs": [_pair(*pair, names) for pair in combinations(entries, 2)],
    }


def labels_of(entries: Sequence[Entry], names: Sequence[str]) -> dict[str, str]:
    given = {name: label for each in entries[::-1] for name, label in each.draws.labels.items()}
    return {name: given.get(name) or default_label(name) for name in names}


def pair_in_words(pair: dict[str, Any]) -> str:
    lines = [" and ".join(pair["chains"]) + ":"]
    if factor := pair.get("log_bayes_factor"):
        value = f"{factor['value']:z.2f} ± {max(factor['error'], 0.01):.2f}"
        lines.append(f"ln of the Bayes factor, first over second: {value}")
    if pair["same_data"]:
        lines.append("They rest on the same data, so they have no tension.")
        lines += [] if factor else ["A Bayes factor needs an evidence of each: use exact."]
    elif pair["shared_data"]:
        lines.append("They share observed data, so they are not independent: no tension is given.")
    elif found := pair.get("tension"):
        lines += [f"tension in {name}: {sigma:.2f} σ" for name, sigma in found["each"].items()]
        if len(found["parameters"]) > 1:
            lines.append(f"tension in {', '.join(found['parameters'])}: {found['sigma']:.2f} σ")
        lines.append("This holds only if their data are independent.")
    else:
        lines.append("They share none of these parameters.")
    return "\n  ".join(lines)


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


def _twins(entries: Sequence[Entry], names: list[str]) -> set[str]:
    chains = [each.draws for each in entries if set(names) <= set(each.draws.values)][:1]
    return {b for a, b in combinations(names, 2) if b not in independent(chains, [a, b])}


def _described(entry: Entry, names: Sequence[str]) -> dict[str, Any]:
    draws, own = entry.draws, entry.result.get("constraints", {})
    constraints = {
        name: own[name]
        if "mode" in own.get(name, {})
        else constraint(
            draws.values[name],
            draws.weights,
            draws.ranges.get(name, (None, None)),
            periodic=name in draws.periodic,
        )
        for name in names
        if name in draws.values
    }
    ess = effective_size(draws.weights)
    about = {"verdict": "untested", "reasons": [], "diagnostics": {"sampler": {"ess": ess}}}
    kept = (*about, "method", "log_evidence", "log_evidence_error")
    return (
        about
        | {k: entry.result[k] for k in kept if k in entry.result}
        | {"constraints": constraints}
    )


def _pair(first: Entry, second: Entry, names: Sequence[str]) -> dict[str, Any]:
    same = bool(first.analysed) and _flat(first.analysed) == _flat(second.analysed)
    overlap = same or share_data(first.observed, second.observed)
    found: dict[str, Any] = {
        "chains": [first.title, second.title],
        "same_data": same,
        "shared_data": overlap,
    }
    results, chains = (first.result, second.result), (first.draws, second.draws)
    if same and all(each.get("log_evidence") is not None for each in results):
        found["log_bayes_factor"] = {
            "value": first.result["log_evidence"] - second.result["log_evidence"],
            "error": float(np.hypot(*(each["log_evidence_error"] for each in results))),
        }
    if not overlap and (shared := [n for n in names if all(n in c.values for c in chains)]):
        together = independent(chains, shared)
        found["tension"] = {
            "sigma": tension(*chains, together),
            "parameters": together,
            "each": {name: tension(*chains, [name]) for name in shared},
        }
    return found


def _flat(parts: list[Array]) -> str:
    """The same text for the same values, whatever the order and the shapes of their parts."""
    return json.dumps(sorted(np.ravel(part).tolist() for part in parts))
