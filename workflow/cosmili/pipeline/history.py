"""What a results folder remembers of earlier runs, beyond the results themselves."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cosmili.config.analysis import Analysis
from cosmili.core.sections import replaced_in
from cosmili.pipeline.format_1 import stored_keys
from cosmili.pipeline.graph import Graph
from cosmili.storage.atomic import read_json, write_json
from cosmili.tasks.source import Stored
from cosmili.usercode.code import UserCode
from cosmili.usercode.versions import Versions


def results_folder(analysis: Analysis) -> Path:
    return Path("results", analysis.name)


class History:
    """It changes on disk only with `write`, so that a dry run can use it too."""

    def __init__(self, root: Path) -> None:
        self.root, self.versions = root, Versions(root)
        stored = read_json(self._path)
        # For a key, the earlier one whose results stand for it.
        self.aliases: dict[str, str] = stored.get("aliases", {})
        # The designs that the user has agreed to simulate.
        self.started: set[str] = set(stored.get("started", []))
        self.blinding: list[str] = stored.get("blinding", [])
        self._has_format_1 = stored.get("has_format_1", (root / "simulations").exists())
        self._adopted: set[str] = set(stored.get("adopted", []))

    def open(
        self, analysis: Analysis, format_1_simulator: Mapping[str, Any] | None = None
    ) -> Graph:
        """With the user's code at its present versions, and with any results of format 1."""
        analysis = replaced_in(analysis, UserCode, self.versions.current)
        if analysis.blind != len(self.blinding) % 2:
            event = "Blinded" if analysis.blind else "Unblinded"
            self.blinding.append(f"{event} on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC")
        if self._has_format_1:
            self._adopt(stored_keys(self.graph(analysis), format_1_simulator))
        return self.graph(analysis)

    def graph(
        self,
        analysis: Analysis,
        borrowed: Mapping[Path, Sequence[Path]] = {},
        shard_size: int | None = None,
    ) -> Graph:
        stored = Stored(self.root, dict(self.aliases), borrowed, tuple(self.blinding))
        return Graph(analysis, stored, shard_size)

    def write(self) -> None:
        self.versions.write_new()
        content = {
            "aliases": self.aliases,
            "started": sorted(self.started),
            "blinding": self.blinding,
            "has_format_1": self._has_format_1,
            "adopted": sorted(self._adopted),
        }
        write_json(self._path, content)

    def _adopt(self, found: Iterable[tuple[str, str, Path]]) -> None:
        """Each result only once: its old key may miss what a later edit changes."""
        taken = set(self._adopted)
        for key, former, path in found:
            name = path.relative_to(self.root).as_posix()
            if path.exists() and name not in taken and key not in self.aliases:
                self.aliases[key] = former
                self._adopted.add(name)

    @property
    def _path(self) -> Path:
        return self.root / "history.json"
