"""summary.json: every chain's verdict, constraints and diagnostics."""

import json
import math
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from cosmili import __version__
from cosmili.core.arrays import Array
from cosmili.core.chain import Chain
from cosmili.core.failures import NOT_FINITE
from cosmili.core.formats import FORMAT_VERSION
from cosmili.diagnostics.blinding import widths_alone
from cosmili.diagnostics.evidence import MethodEvidence
from cosmili.diagnostics.findings import Outcome
from cosmili.diagnostics.limits import around_mean, constraint
from cosmili.diagnostics.predictive import check_fit
from cosmili.diagnostics.standing import Standing, curves_prefix
from cosmili.diagnostics.verdicts import Result, assess
from cosmili.problem.columns import Columns
from cosmili.problem.shapes import Shapes
from cosmili.statistics.recipe import Recipe
from cosmili.storage.atomic import published, read_history, read_json
from cosmili.storage.chains import chain_file
from cosmili.storage.sets import SimulationSet


class Tested(TypedDict):
    """One method. The paths are by batch."""

    standing: Standing
    data: list[dict[str, Path]]
    recipe: Recipe | None
    posteriors: list[Path]
    predictions: list[Path] | None
    likelihood: list[Path] | None
    theory: list[Path]
    evidence: dict[str, Callable[[], MethodEvidence]]  # by observation, or "" for all
    own_simulations: int
    training: list[Path] | None
    pretrained: bool
    cross_validated: Path | None  # its first estimator


def write_summary(
    output: Path,
    *,
    name: str,
    methods: Mapping[str, Tested],
    observations: Path,
    batches: list[list[str]],
    truths: Mapping[str, list[float] | None],
    columns: Columns,
    blinded: list[str],
    merit: list[str] | None,
    training: list[Path] | None,
    pretraining: list[Path] | None,
) -> None:
    curves, cheap = {}, _cheap_census(SimulationSet(pretraining), columns) if pretraining else {}
    counts = {label: _counts(method, cheap) for label, method in methods.items()}
    shapes = Shapes.read(observations)
    seen = {label: shapes.informative(method["recipe"]) for label, method in methods.items()}
    learning = {label: _learning(method) for label, method in methods.items()}

    def examine(observation: str) -> dict[str, MethodEvidence]:
        calls = {label: method["evidence"].get(observation) for label, method in methods.items()}
        found = {label: call() for label, call in calls.items() if call}
        for label, evidence in found.items() if observation not in blinded else ():
            prefix = curves_prefix(label, observation)
            curves.update({prefix + title: curve for title, curve in evidence.curves.items()})
        return found

    shared, by_observation = examine(""), {}
    for batch, names in enumerate(batches):
        for observation in names:
            evidence = shared | examine(observation)
            found = {
                label: _result(method, batch, observation, evidence.get(label), seen[label])
                for label, method in methods.items()
            }
            results = assess(
                found, columns.prior, columns, columns.bounds, blind=observation in blinded
            )
            for label, result in results.items():
                result |= _numbers(found[label].chain, columns, truths[observation]) | counts[label]
                result |= _merit(found[label].chain, columns, merit) if merit else {}
                result |= {"data": seen[label]} if seen[label] else {}
                result["diagnostics"] |= learning[label]
                if observation in blinded:
                    result.get("best_fit", {}).pop("parameters", None)
                    result |= {"blind": True, "constraints": widths_alone(result["constraints"])}
            by_observation[observation] = results
    summary = {
        "format": FORMAT_VERSION,
        "cosmili": __version__,
        "name": name,
        "key": output.name,
        "simulations": _census(SimulationSet(training)) if training else {},
        **({"pretraining": cheap} if cheap else {}),
        "observations": by_observation,
    }
    with published(output) as draft:
        draft.mkdir()
        np.savez(draft / "calibration.npz", allow_pickle=False, **curves)
        (draft / "summary.json").write_text(json.dumps(_plain(summary), indent=1, allow_nan=False))


def _result(
    method: Tested, batch: int, name: str, evidence: MethodEvidence | None, seen: list[str]
) -> Result:
    chain, fit = Chain.load(method["posteriors"][batch] / chain_file(name)), None
    if method["predictions"]:
        with np.load(method["predictions"][batch] / f"{name}.npz") as arrays:
            fit = check_fit(float(arrays["p_value"]), int(arrays["replicas"]))
    tests = {"likelihood": method["likelihood"], "theory": method["theory"]}
    of_model = {test: Outcome.of_stored(read_json(p[batch])) for test, p in tests.items() if p}
    x = np.load(method["data"][batch][name])
    if method["recipe"]:  # that of a selection or of statistics would be taken for the data's
        chain = chain.without_evidence()
    return Result(x, chain, method["standing"], fit, evidence, of_model, seen)


def _numbers(chain: Chain, columns: Columns, truth: list[float] | None) -> dict[str, Any]:
    truths: dict[str, Array] = columns(np.array(truth)) if truth else {}
    constraints, bounds, theta = {}, columns.bounds, chain.theta.copy()
    for name, ends in bounds.periodic.items():  # so that what is derived from it is in one piece
        column = columns.prior.names.index(name)
        theta[:, column] = around_mean(theta[:, column], chain.weights, ends)[0]
    ranges = columns.ends_of(named := columns(theta)) | bounds.periodic
    for name, values in named.items():
        low, high = ranges.get(name, (None, None))
        found = constraint(values, chain.weights, (low, high), periodic=name in bounds.periodic)
        constraints[name] = found
        if side := "lower" if "upper_95" in found else "upper" if "lower_95" in found else None:
            at_zero = name in columns.expressions and side == "lower" and low == 0
            found["at_physical_bound"] = at_zero or not bounds.is_chosen(name, side)
        found |= {"truth": float(truths[name])} if truths else {}
    numbers = {k: v for k, v in chain.diagnostics.items() if k.startswith("log_evidence")}
    if best := dict(chain.diagnostics.get("best_fit", {})):
        at = columns(np.array(best.pop("theta")))
        numbers["best_fit"] = best | {"parameters": {n: float(each) for n, each in at.items()}}
    return {"constraints": constraints, **numbers}


def _merit(chain: Chain, columns: Columns, pair: list[str]) -> dict[str, Any]:
    """det(C)^(−1/2), for the covariance C of two parameters."""
    values = columns(chain.theta)
    values = columns.bounds.around(values, columns.bounds.centres(values, chain.weights))
    covariance = np.cov([values[name] for name in pair], aweights=chain.weights, ddof=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(np.linalg.det(covariance) ** -0.5)
    return {"figure_of_merit": {"parameters": pair, "value": value}}


def _counts(method: Tested, cheap: Mapping[str, Any]) -> dict[str, int]:
    rows = len(SimulationSet(method["training"])) if method["training"] else 0
    pretraining = {"pretraining": cheap["count"]} if method["pretrained"] else {}
    return {"simulations": rows + method["own_simulations"], **pretraining}


def _learning(method: Tested) -> dict[str, Any]:
    history = read_history(member) if (member := method["cross_validated"]) else {}
    return {"learning_curve": curve} if (curve := history.get("learning_curve")) else {}


def _cheap_census(cheap: SimulationSet, columns: Columns) -> dict[str, Any]:
    has = cheap.shards[0].attributes["parameters"]
    return _census(cheap) | {"lacks": [n for n in columns.prior.free_names if n not in has]}


def _census(training: SimulationSet) -> dict[str, Any]:
    errors = Counter(
        message.splitlines()[-1]
        for shard in training.shards
        for message in shard.attributes.get("errors", {}).values()
    )
    if silent := training.failed - errors.total():
        errors[NOT_FINITE] = silent
    return {
        "count": len(training),
        "failed": training.failed,
        "commonest_errors": dict(errors.most_common(5)),
        "outside_prior": training.shards[0].attributes.get("outside_prior", 0),
    }


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
