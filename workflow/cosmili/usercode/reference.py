"""The user's Python code, named as `file.py:name` or `package.module:name`."""

import importlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationInfo, model_validator

from cosmili.core.errors import InputError
from cosmili.core.keys import digest
from cosmili.readers.files import config_folder, config_path
from cosmili.usercode.code import UserCode
from cosmili.usercode.imports import all_imports, local_imports
from cosmili.usercode.loading import add_to_path, find_module, import_file
from cosmili.usercode.sources import SourceFile, fingerprint
from cosmili.usercode.tracing import LOG_VARIABLE, data_folders, is_own, start_tracing


class CodeReference(UserCode):
    """`file.py:name`, with the file relative to the config, or `package.module:name`."""

    written_as = {"type": "string"}

    file: SourceFile
    name: str
    imports: tuple[SourceFile, ...] = ()  # from beside it
    helpers: tuple[SourceFile, ...] = ()  # from elsewhere, or by name
    root: Path | None = None  # the folder that it is imported from, if it is named as a module

    @model_validator(mode="before")
    @classmethod
    def _parse(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, str):
            return given
        path, _, name = (part.strip() for part in given.rpartition(":"))
        is_file, folder = path.endswith(".py"), config_folder(given, info)
        if not (name.isidentifier() and (is_file or all(map(str.isidentifier, path.split("."))))):
            raise InputError(f"'{given}' must have the form file.py:name or package.module:name.")
        found, root = config_path(path, folder), None
        if not is_file:
            found, root = find_module(path, [folder, Path.cwd()])
        fields = {"file": SourceFile.model_validate(found), "name": name, "root": root}
        if not (is_file or is_own(str(found))):
            return fields  # an installed package's imports are no more followed than NumPy's
        imports = local_imports(found, root)
        known = {path.resolve() for path in imports}
        helpers = [path for path in all_imports(found, Path.cwd(), root) if path not in known]
        return fields | {"imports": imports, "helpers": helpers}

    @property
    def home(self) -> Path:
        return self.root or self.file.path.parent

    @property
    def sources(self) -> list[SourceFile]:
        return [self.file, *self.imports, *self.helpers]

    @property
    def base(self) -> str:
        modules = {self.name_of(file.path): file.by_content() for file in self.imports}
        helpers = [file.by_content() for file in self.helpers]
        return digest(self.name, self.file.by_content(), modules, *helpers)

    def by_name(self) -> str:
        return f"{self.name_of(self.file.path)}:{self.name}"

    def load(self) -> Any:
        for source in self.sources:
            source.verified()
        if variables := self.tracing_variables(os.environ):
            os.environ |= variables
            start_tracing()
        path = self.file.path
        if self.root:
            if str(self.root) not in sys.path:
                add_to_path(self.root)
            parts = path.relative_to(self.root).with_suffix("").parts
            module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
        else:
            module = import_file(path, f"{path.stem}_{self.file.sha256[:12]}")
        if not hasattr(module, self.name):
            raise InputError(f"{path} does not define '{self.name}'.")
        return getattr(module, self.name)

    @contextmanager
    def tracing_data(self) -> Iterator[None]:
        """Within it, files that are read beside the code or in the project count as its loads."""
        before = os.environ.get(LOG_VARIABLE)
        if log := self.tracing_variables({}).get(LOG_VARIABLE):
            os.environ[LOG_VARIABLE] = log
        data_folders[:] = self.home, Path.cwd()
        try:
            yield
        finally:
            data_folders.clear()
            if before:
                os.environ[LOG_VARIABLE] = before

    def copy_to(self, folder: Path) -> None:
        """Copies its sources, and whatever else this process has imported from beside them."""
        imported = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
        paths = {Path(name).resolve() for name in imported if name and is_own(name)}
        for path in paths | {source.path for source in self.sources}:
            if path.is_relative_to(self.home) and path.is_file():
                (copy := folder / self.name_of(path)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)

    def or_copy_in(self, folder: Path) -> Self:
        """The original while it is unchanged, as its data files lie by it, or else the copy."""
        originals = {copy: self.home / copy.relative_to(folder) for copy in folder.rglob("*.py")}
        if all(p.is_file() and fingerprint(p) == fingerprint(c) for c, p in originals.items()):
            return self
        path = (folder / self.name_of(self.file.path)).resolve()
        copy = self.model_validate(f"{path}:{self.name}")
        return copy.model_copy(update={"root": self.root and folder.resolve()})
