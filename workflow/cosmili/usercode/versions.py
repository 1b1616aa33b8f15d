"""The files that each version of the user's code was seen to load, as recorded beside the results.

A key must be known before the code runs, but only running it shows what it loads. So jobs record
that, and the next run takes up the version whose recorded files are all still the same.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from cosmili.core.keys import digest
from cosmili.storage.atomic import read_json, write_json
from cosmili.usercode.code import UserCode
from cosmili.usercode.sources import fingerprint

Code = TypeVar("Code", bound=UserCode)


class Loaded(NamedTuple):
    place: str  # where it lay, in case it has not moved along with the code
    fingerprint: str | None


Record = dict[str, Loaded]  # by the file's name from the code's home


class Versions:
    def __init__(self, results: Path) -> None:
        self._folder = results / "code"
        self._unwritten: dict[str, Record] = {}
        self._expected: dict[str, Record] = {}

    def expect(self, code: UserCode, record: Record) -> None:
        """If `code` turns out to be a new version, take it to load these files."""
        self._expected[code.base] = record

    def current(self, code: Code) -> Code:
        """`code`, with the version that its files now make."""
        seen = dict(self._expected.get(code.base, {}))
        for folder in sorted(self._folder.glob(f"{code.base}*")):
            record = self.record(folder.name)
            if _as_now(code, record) == _fingerprints(record):
                return code.model_copy(update={"loads": folder.name.partition("-")[2] or None})
            seen |= record
        now = _as_now(code, seen)
        code = code.model_copy(update={"loads": digest(now) if now else None})
        self._unwritten[code.version] = {n: Loaded(seen[n].place, now[n]) for n in now}
        return code

    def record(self, version: str) -> Record:
        parts = [self._unwritten.get(version, {}), *self._parts(version)]
        return {name: loaded for part in parts for name, loaded in part.items()}

    def write_new(self) -> None:
        for version, record in self._unwritten.items():
            if record:
                self.add(version, record)

    def add(self, version: str, record: Record) -> str | None:
        """Records these loads. Returns the name of any file that another job saw otherwise."""
        path = self._folder / version / f"{digest(record)}.json"
        write_json(path, record)  # first, so that of two jobs at least one sees the other
        for other in self._parts(version):
            for name in record.keys() & other.keys():
                if record[name].fingerprint != other[name].fingerprint:
                    path.unlink(missing_ok=True)
                    return name
        return None

    def _parts(self, version: str) -> list[Record]:
        stored = map(read_json, sorted((self._folder / version).glob("*.json")))
        return [{name: Loaded(*entry) for name, entry in part.items()} for part in stored]


def locate(code: UserCode, name: str, loaded: Loaded) -> Path | None:
    places = (code.home / name, Path(loaded.place))
    return next((place.resolve() for place in places if place.is_file()), None)


def _as_now(code: UserCode, record: Mapping[str, Loaded]) -> dict[str, str | None]:
    def now(name: str, loaded: Loaded) -> str | None:
        if path := locate(code, name, loaded):
            return fingerprint(path)
        # What lay outside the project may be on a compute node's own disk, or in a cache.
        return loaded.fingerprint if name.startswith("..") else None

    return {name: now(name, loaded) for name, loaded in record.items()}


def _fingerprints(record: Record) -> dict[str, str | None]:
    return {name: loaded.fingerprint for name, loaded in record.items()}
