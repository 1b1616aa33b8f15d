"""Makes sure that a job stores nothing that was computed by other code than its key says."""

import json
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cosmili.core.errors import InputError
from cosmili.readers.files import DataFile
from cosmili.storage.atomic import last_checks
from cosmili.storage.hashes import stamp
from cosmili.usercode.code import LOGS_VARIABLE, UserCode
from cosmili.usercode.sources import fingerprint, named_in
from cosmili.usercode.versions import Loaded, Record, Versions, locate


@contextmanager
def watching(
    codes: Iterable[UserCode], files: Iterable[DataFile], versions: Versions
) -> Iterator[None]:
    """Within it, every write first checks that the code and `files` are unchanged.

    `files` are data that the code may read at any time.
    """
    by_version = {code.version: code for code in codes}
    read_afresh = [*files, *(file for code in by_version.values() for file in code.run_afresh)]
    stamps = {file.path: _stamps(file.path) for file in read_afresh}
    for file in read_afresh:
        file.verified()
    with tempfile.TemporaryDirectory() as logs:
        os.environ[LOGS_VARIABLE] = logs
        loads = [_Loads(code, Path(logs, name), versions) for name, code in by_version.items()]

        def check() -> None:
            # By stamps, as the content would not show an edit that was undone.
            for path, before in stamps.items():
                if _stamps(path) != before:
                    raise _edited(path)
            for each in loads:
                each.check()

        last_checks.append(check)
        try:
            yield
        finally:
            last_checks.remove(check)
            del os.environ[LOGS_VARIABLE]


class _Loads:
    """What one piece of code has loaded in this job, in any of its processes."""

    def __init__(self, code: UserCode, log: Path, versions: Versions) -> None:
        self._code, self._versions, self._started = code, versions, time.time_ns()
        self._log, self._position = log, 0
        log.touch()
        self._expected = {source.path: source.fingerprint for source in code.sources}
        for name, loaded in versions.record(code.version).items():
            if (path := locate(code, name, loaded)) and loaded.fingerprint:
                self._expected[path] = loaded.fingerprint
        # By path and date. Taken now, so that a later edit does not hide what was loaded before it.
        self._seen = {(p, _date(p)): fingerprint(p) for p in self._expected if p.is_file()}

    def check(self) -> None:
        new: Record = {}
        for named, date in (loads := list(self._latest())):  # the list grows meanwhile
            path = named.resolve()
            if path not in self._expected and (date >= self._started or not path.exists()):
                continue  # the code wrote this file itself
            if (path, date) not in self._seen and _date(path) == date:
                self._seen[path, date] = fingerprint(path)
            found = self._seen.get((path, date))
            if found is None or self._expected.get(path, found) != found:
                raise _edited(path)
            if path not in self._expected:
                self._expected[path] = found
                new[self._code.name_of(named)] = Loaded(str(named), found)
                loads += [(p, p.stat().st_ctime_ns) for p in named_in(path, Path.cwd())]
        if new and (name := self._versions.add(self._code.version, new)):
            raise _edited(self._code.home / name)

    def _latest(self) -> set[tuple[Path, int]]:
        with self._log.open("rb") as log:
            log.seek(self._position)
            whole_lines = b"".join(log.read().rpartition(b"\n")[:2])
        self._position += len(whole_lines)
        return {(Path(name), date) for name, date in map(json.loads, set(whole_lines.splitlines()))}


def _date(path: Path) -> int | None:
    return path.stat().st_ctime_ns if path.exists() else None


def _stamps(path: Path) -> list[list[int]]:
    return [stamp(each) for each in (path, *sorted(path.rglob("*"))) if each.exists()]


def _edited(path: Path) -> InputError:
    return InputError(
        f"{path} was changed during this run, so the job's latest work is not kept. Run again: "
        "what was finished before the change is kept. If the simulator itself writes to this file, "
        "have it write to one that the config does not name."
    )
