"""Sets of simulations: those that can be reused, those of other analyses, and those left behind."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from cosmili.core.errors import InputError
from cosmili.core.sections import replaced_in
from cosmili.pipeline.graph import Graph
from cosmili.pipeline.history import History
from cosmili.pipeline.view import MANIFEST, read_record
from cosmili.problem.simulations import Simulated
from cosmili.storage.atomic import DAMAGED, DRAFT, UNFINISHED, read_json
from cosmili.storage.integrity import SEAL, find_damage, read_attributes
from cosmili.storage.sharding import ShardRows
from cosmili.tasks.source import Shards


def reusable_counts(graph: Graph) -> list[int] | None:
    """A `count` with the same total that would keep simulations which the present one does not."""
    wanted = graph.analysis.counts
    if not wanted:
        return None
    options = {tuple(wanted): _finished(graph.shared.training_set.folder.parent, wanted)}
    for folder in graph.root.glob("simulations/*"):
        counts = _stored_counts(folder)
        while sum(counts) > sum(wanted):
            counts.pop()
        if counts and counts != wanted and _folder_with(graph, counts) == folder:
            more = sum(wanted) - sum(counts)
            options[(*counts, *[more] * (more > 0))] = _finished(folder, counts)
    best = list(max(options, key=options.__getitem__))
    return None if best == wanted else best


def borrowed_shards(graph: Graph) -> dict[Path, list[Path]]:
    """The finished shards of the analysis that `simulations.share` names, by their folder here."""
    share = getattr(graph.analysis.simulations, "share", None)
    if share is None:
        return {}
    theirs = History(share).open(graph.analysis)
    folders = graph.shared.training_set.folder, theirs.shared.training_set.folder
    if not any(folder.is_dir() for folder in folders):
        raise InputError(
            f"simulations.share: {share} holds no simulations with this prior, simulator, seed, "
            "design and first count. Make those five the same, and run that analysis first."
        )
    return {
        ours.folder: [
            shard
            for shard in sorted(other.folder.glob("*.zarr"))
            if not (ours.folder / shard.name).exists() and not find_damage(shard, reseal=False)
        ]
        for ours, other in zip(_known_in_advance(graph), _known_in_advance(theirs), strict=True)
    }


def left_behind(graph: Graph) -> dict[Path, int]:
    """The sets that neither the config nor the published results use, and their bytes."""
    root, manifest = graph.root, read_json(graph.root / MANIFEST)
    published = {root / name for name in read_record(root).get("sets", [])}
    published |= {(root / shard).parents[1] for shard in manifest.get("simulations", [])}
    folders = set(root.glob("simulations/*")) - graph.set_folders - published
    return {
        folder: sum(file.stat().st_size for file in files)
        for folder in sorted(folders)
        if (files := _own_files(folder))
    }


def remove_set(folder: Path) -> None:
    """Anything that the user has put there stays."""
    for file in _own_files(folder):
        file.unlink()
    for inner in sorted([folder, *folder.rglob("*")], reverse=True):
        with suppress(OSError):
            inner.rmdir()


def _own_files(folder: Path) -> list[Path]:
    """Those that its shards list, and what jobs have set aside."""
    if folder.name != DAMAGED and not re.fullmatch(r"[0-9a-f]{12}", folder.name):
        return []
    aside = [f"*/{UNFINISHED}", f"*/{DRAFT}*", *["*/*.zarr"] * (folder.name == DAMAGED)]
    files = [file for name in aside for inner in folder.glob(name) for file in inner.rglob("*")]
    for shard in folder.glob("*/*.zarr"):
        with suppress(OSError, ValueError, KeyError):
            names = [*read_attributes(shard)["files"], SEAL, ".snakemake_timestamp"]
            files += [shard / name for name in names]
    return [file for file in dict.fromkeys(files) if file.is_file()]


def _known_in_advance(graph: Graph) -> list[Shards]:
    return [shards for shards in graph.shard_sets if "observation" not in shards.provenance]


def _folder_with(graph: Graph, counts: list[int]) -> Path:
    other = replaced_in(graph.analysis, Simulated, lambda s: s.model_copy(update={"count": counts}))
    history = History(graph.root)
    history.aliases |= graph.shared.stored.aliases
    return history.open(other).shared.training_set.folder.parent


def _shards(folder: Path) -> list[ShardRows]:
    return list(filter(None, (ShardRows.parse(p.stem) for p in folder.glob("training/*.zarr"))))


def _finished(folder: Path, counts: list[int]) -> int:
    designs = set(enumerate(counts))
    return sum(shard.size for shard in _shards(folder) if (shard.batch, shard.count) in designs)


def _stored_counts(folder: Path) -> list[int]:
    """For each place in the list, the count that has the most finished rows."""
    rows: Counter[tuple[int, int]] = Counter()
    for shard in _shards(folder):
        rows[shard.batch, shard.count] += shard.size
    counts: list[int] = []
    while options := [design for design in rows if design[0] == len(counts)]:
        counts.append(max(options, key=rows.__getitem__)[1])
    return counts
