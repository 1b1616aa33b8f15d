"""What a comparison finds: shared parameters, constraints, tensions and Bayes factors."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from cosmili.comparison.entries import Entry
from cosmili.core.arrays import Array
from cosmili.core.errors import InputError, suggestion
from cosmili.diagnostics.limits import constraint
from cosmili.problem.labels import default_label
from cosmili.report.tension import independent, tension
from cosmili.sampling.weights import effective_size
from cosmili.statistics.overlap import share_data

MOST_SHOWN = 7
# Where several are shared, these come first.
USUAL = ("S8", "Omega_m", "sigma8", "w0", "wa", "h")


def choose_parameters(entries: Sequence[Entry], asked: Sequence[str]) -> list[str]:
    """The parameters that were asked for or, by default, those that the most chains share."""
    counts = Counter(name for entry in entries for name in entry.draws.values)
    for name in asked:
        if name not in counts:
            raise InputError(f"no chain has the parameter '{name}'. {suggestion(name, counts)}")
    if asked:
        return list(dict.fromkeys(asked))
    if (most := max(counts.values())) < min(len(entries), 2):
        lists = "; ".join(f"{e.title} has {', '.join(e.draws.values)}" for e in entries)
        raise InputError(f"no two share a parameter: {lists}. Use --rename THEIRS=OURS.")
    shared = [name for name, count in counts.items() if count == most]
    # Leave out the names, such as H0 beside h, that were derived only so that chains match.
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


def _twins(entries: Sequence[Entry], names: list[str]) -> set[str]:
    """The names that are functions of an earlier one alone, as H0 is of h."""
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
