"""What a Python function and an external command share: a version, and a trace of their loads."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path

from cosmili.core.sections import Pinned
from cosmili.usercode.sources import SourceFile
from cosmili.usercode.tracing import LOG_VARIABLE

# Within a job, the folder that holds a log of loads for each version.
LOGS_VARIABLE = "COSMILI_LOAD_LOGS"


class UserCode(Pinned):
    """The user's function or command, known by a version that follows its files."""

    # Set as a run starts, if the code is known to load files beyond its `sources`.
    loads: str | None = None

    @property
    @abstractmethod
    def home(self) -> Path:
        """The folder that its files are named from."""

    @property
    @abstractmethod
    def sources(self) -> list[SourceFile]:
        """The files that can be found without running it."""

    @property
    @abstractmethod
    def base(self) -> str:
        """A hash of its `sources`, and of how it is called."""

    @property
    def run_afresh(self) -> list[SourceFile]:
        """The sources that every call reads again."""
        return []

    @property
    def version(self) -> str:
        return f"{self.base}-{self.loads}" if self.loads else self.base

    def by_content(self) -> str:
        return self.version

    def name_of(self, path: Path) -> str:
        return os.path.relpath(path, self.home)

    def tracing_variables(self, others: Mapping[str, str]) -> dict[str, str]:
        """The environment that makes a process, and any Python that it starts, log its loads."""
        if LOGS_VARIABLE not in os.environ:
            return {}
        startup, paths = str(Path(__file__).with_name("startup")), others.get("PYTHONPATH", "")
        return {
            LOG_VARIABLE: str(Path(os.environ[LOGS_VARIABLE], self.version)),
            "PYTHONPATH": os.pathsep.join(
                dict.fromkeys(filter(None, [startup, *paths.split(os.pathsep)]))
            ),
        }
