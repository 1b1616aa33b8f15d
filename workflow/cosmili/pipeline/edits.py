"""Edits that would repeat costly simulations: stopping before them, and keeping the set instead."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from cosmili.core.errors import InputError
from cosmili.core.keys import digest
from cosmili.core.progress import duration
from cosmili.core.sections import found_in
from cosmili.pipeline.graph import Graph
from cosmili.pipeline.history import History
from cosmili.pipeline.view import read_record
from cosmili.storage.atomic import read_json
from cosmili.storage.integrity import read_attributes
from cosmili.storage.sharding import ShardRows
from cosmili.tasks.pretraining import PRETRAINING
from cosmili.tasks.source import IMPORT, Source
from cosmili.tasks.task import Task
from cosmili.usercode.code import UserCode
from cosmili.usercode.versions import Versions

OPTION = "on_edit"
MAX_REPEATED_SECONDS = 600
LONGEST_VALUE_SHOWN = 40
# Of a shard's attributes, those that are no setting, or that are compared in another form.
NOT_SETTINGS = {
    *("format", "cosmili", "failed", "files", "errors", "core_seconds", "start", "stop", "batch"),
    *("parameters", "prior", "simulator", "simulator_key", "code", "purpose"),
}


class OnEdit(Enum):
    STOP = "stop"
    SIMULATE = "simulate"
    KEEP = "keep"


@dataclass
class Design:
    """The finished shards of one design that the config does not use."""

    folder: Path
    about: dict[str, Any]
    rows: int = 0
    seconds: float = 0.0


def take_choice(overrides: dict[str, Any]) -> tuple[OnEdit, str]:
    """From `--config` alone: in a file, it would silently answer for every later edit too.

    `keep-KEY` names the set to keep.
    """
    given = overrides.pop(OPTION, OnEdit.STOP.value)
    choice, _, key = str(given).lower().partition("-")
    try:
        return OnEdit(choice), key
    except ValueError:
        raise InputError(f"{OPTION}: '{given}' is not a choice. Give simulate or keep.") from None


def design_of(shard: Task) -> str:
    return re.sub(r"-\d+-\d+\.zarr$", "", shard.name)


def refuse_costly_repeats(
    graph: Graph, history: History, pending: Iterable[Task], choice: OnEdit
) -> None:
    # `keep` must be able to go on with an edited cheap model: `simulate` would cost the other set.
    to_run = {t for t in pending if not (choice is OnEdit.KEEP and t.stage.for_pretraining)}
    planned, abouts = Counter[tuple](), {}
    for shards in graph.shard_sets:
        for task in shards.tasks:
            if (
                task in to_run
                and task.stage is not IMPORT
                and design_of(task) not in history.started
            ):
                about = shards.provenance | _rows_of(task.path)
                planned[_role(about)] += about["stop"] - about["start"]
                abouts[_role(about)] = about
    if not planned:
        return
    repeated: dict[tuple, tuple[float, Design]] = {}
    for design in _unused_designs(graph):
        purpose, observation, batch = role = _role(design.about)
        if observation and observation not in graph.analysis.observations:  # it may be renamed
            role = next((r for r in planned if r[::2] == (purpose, batch)), role)
        seconds = design.seconds * min(planned[role] / design.rows, 1)
        if seconds > repeated.get(role, (0,))[0]:
            repeated[role] = seconds, design
    if (total := sum(seconds for seconds, _ in repeated.values())) <= MAX_REPEATED_SECONDS:
        return
    role, (_, design) = max(repeated.items(), key=lambda item: item[1][0])
    changes = _changes(design.about, abouts[role], history.versions)
    raise InputError(_message(total, design, changes))


def keep_simulations(graph: Graph, history: History, key: str) -> tuple[Graph, History]:
    """With the edited simulator standing for an earlier one: the only one, or that of set `key`.

    If both simulators were edited, the cheap one's set is kept only by name. They may share a
    file, and then an edit that spares the costly numbers need not spare the cheap ones.
    """
    names_cheap = bool(key) and (graph.root / "simulations" / key / PRETRAINING).is_dir()
    kept = _keep(graph, history, "" if names_cheap else key, cheap=False)
    # A run that kept the costly set alone may be resumed by the same command.
    begun = graph.pretraining_set and design_of(graph.pretraining_set.tasks[0]) in history.started
    if names_cheap or (kept[0] is graph and not begun):
        kept = _keep(*kept, key, cheap=True)
    if kept[0] is graph and _is_own_key(graph.shared) and not _finished_rows(graph):
        raise InputError(
            f"{OPTION}=keep: no finished simulations differ from this config in the simulator "
            f"alone. Undo the other edits, or give {OPTION}=simulate."
        )
    return kept


def _keep(graph: Graph, history: History, key: str, *, cheap: bool) -> tuple[Graph, History]:
    analysis, source = graph.analysis, graph.shared.cheap if cheap else graph.shared
    if not (source and source.simulator and _is_own_key(source)):
        return graph, history
    earlier = {
        digest(design.about.get("simulator")): design.about
        for design in _unused_designs(graph)
        if (design.about["purpose"] == PRETRAINING) == cheap
    }
    options = []
    for about in earlier.values():
        # The cheap simulator comes second, and adds to what was kept of the costly one.
        trial = deepcopy(history) if cheap else History(history.root)
        if "simulator_key" not in about:
            options.append((trial.open(analysis, about.get("simulator")), trial))
            continue
        # Nothing may run to show what the edited code loads, so take that from the earlier one.
        for version in about["code"]:
            for code in found_in(source.simulator.alone(), UserCode):
                trial.versions.expect(code, trial.versions.record(version))
        edited = trial.open(analysis).analysis
        simulator = edited.cheap_simulator if cheap else edited.simulator
        assert simulator
        trial.aliases[digest(simulator.identity())] = about["simulator_key"]
        options.append((trial.graph(edited), trial))
    have = _finished_rows(graph)
    useful = {_sets_of(o[0], cheap): o for o in options if _finished_rows(o[0]) > have}
    chosen = [sets for sets in useful if not key or key in sets]
    if len(chosen) == 1:
        kept = graph.root / "simulations" / chosen[0][0]
        print(f"The edited simulator now stands for the one that made {kept}.", file=sys.stderr)
        return useful[chosen[0]]
    if useful:
        published = {Path(name).name for name in read_record(graph.root).get("sets", [])}
        choices = [
            f"    {OPTION}=keep-{sets[0]}  {_finished_rows(kept):,} rows"
            + ", which the published results come from" * bool(published & set(sets))
            for sets, (kept, _) in useful.items()
        ]
        lead = "say which earlier simulator gave the same numbers as this one:"
        raise InputError("\n".join([f"{OPTION}=keep: {lead}", *choices]))
    return graph, history


def _is_own_key(source: Source) -> bool:
    """Whether it has a simulator that stands for no earlier one yet."""
    simulator = source.simulator
    return simulator is not None and source.simulator_key == digest(simulator.identity())


def _sets_of(graph: Graph, cheap: bool) -> tuple[str, ...]:
    found = [folder for folder in graph.set_folders if folder.exists()]
    return tuple(sorted(each.name for each in found if (each / PRETRAINING).is_dir() == cheap))


def _finished_rows(graph: Graph) -> int:
    tasks = (task for shards in graph.shard_sets for task in shards.tasks if task.path.exists())
    return sum(rows["stop"] - rows["start"] for rows in (_rows_of(task.path) for task in tasks))


def _rows_of(shard: Path) -> dict[str, int]:
    """A shard that holds a whole design counts as one row."""
    return (ShardRows.parse(shard.stem) or ShardRows(0, 1, 0, 1))._asdict()


def _role(about: Mapping[str, Any]) -> tuple:
    """What the simulations are for, which an edit leaves as it is."""
    return about["purpose"], about.get("observation"), about["batch"]


def _unused_designs(graph: Graph) -> list[Design]:
    used = {task.path for shards in graph.shard_sets for task in shards.tasks}
    designs: dict[tuple, Design] = {}
    for path in sorted(set(graph.root.glob("simulations/*/*/*.zarr")) - used):
        with suppress(OSError, ValueError, KeyError):  # a damaged shard is worth nothing
            about: dict[str, Any] = read_attributes(path) | _rows_of(path)
            about["purpose"] = path.parent.name
            name = path.parent, about["batch"], about["count"]
            design = designs.setdefault(name, Design(path.parents[1], about))
            design.rows += about["stop"] - about["start"]
            design.seconds += about.get("core_seconds") or _logged_seconds(graph.root, path)
    return list(designs.values())


def _logged_seconds(root: Path, shard: Path) -> float:
    """Shards of format 1 do not say what they cost."""
    usage = read_json((root / "logs" / shard.relative_to(root)).with_suffix(".usage"))
    return max(usage.get("cpu_seconds", 0), usage.get("wall_seconds", 0))


def _changes(old: Mapping[str, Any], new: Mapping[str, Any], versions: Versions) -> dict[str, str]:
    """In words, by the config's key or the name of a file."""
    files = [_code_files(about, versions) for about in (old, new)]
    edited = [name for name in files[0] if files[0][name] != files[1].get(name, files[0][name])]
    before, after = (_settings(about, old.keys() & new.keys()) for about in (old, new))
    changes = {f"simulator ({name})": f"the code in {name}" for name in edited}
    for key in before | after:
        if key.startswith("parameters.") and not (key in before and key in after):
            continue  # the list of parameters shows this
        values = before.get(key, "its default"), after.get(key, "its default")
        if values[0] != values[1] and not (edited and values[1] in list(new["code"])):
            shown = all(len(str(v)) <= LONGEST_VALUE_SHOWN and not _is_hash(v) for v in values)
            changes[key] = f"{key}, from {values[0]} to {values[1]}" if shown else key
    if any(key.startswith("simulator") for key in changes):
        changes.pop("data", None)  # which follow from it
    return changes


def _settings(about: Mapping[str, Any], compared: set[str]) -> dict[str, Any]:
    parameters, correlations = about["prior"]
    found: dict[str, Any] = {f"parameters.{name}": prior for name, prior in parameters}
    found |= {"the parameters": [name for name, _ in parameters], "correlations": correlations}
    sections = {key: about[key] for key in sorted(compared - NOT_SETTINGS)}
    for key, value in (sections | {"simulator": about["simulator"]}).items():
        inner = value.items() if isinstance(value, dict) else ()
        found |= {f"{key}.{name}": each for name, each in inner} or {key: value}
    return found


def _code_files(about: Mapping[str, Any], versions: Versions) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for version, sources in about.get("code", {}).items():
        found |= sources | {
            name: each.fingerprint for name, each in versions.record(version).items()
        }
    return found


def _is_hash(value: Any) -> bool:
    return bool(re.search(r"[0-9a-f]{12}", str(value))) and not isinstance(value, int | float)


def _message(seconds: float, design: Design, changes: Mapping[str, str]) -> str:
    folder, cheap = design.folder, design.about["purpose"] == PRETRAINING
    keep = f"keep-{folder.name}" if cheap else "keep"
    what = "; ".join(changes.values()) or "what they were proposed from"
    lines = [
        f"Stopped: this would repeat {duration(seconds)} of CPU time in finished simulations, "
        f"such as those in {folder}.",
        f"What changed{' in pretraining' * cheap}: {what}.",
        f"To simulate again, add `--config {OPTION}=simulate`. The old set is not deleted.",
        "To keep the set, undo the edit.",
    ]
    if changes and all(key.startswith("simulator") for key in changes):
        lines[-1] += f" Or, if it changes no simulated number, add `--config {OPTION}={keep}`."
    elif any(key.startswith("parameters") for key in changes):
        lines[-1] += " A prior within the old one can go under `new_prior`."
    return "\n".join(lines)
