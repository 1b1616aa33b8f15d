"""The options of a simulator that is an external command."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import model_validator

from cosmili.core.errors import InputError, suggestion
from cosmili.readers.files import DataFile
from cosmili.simulators.base import Simulator
from cosmili.simulators.own.conda import conda_program
from cosmili.simulators.own.options import OwnOptions
from cosmili.usercode.code import UserCode
from cosmili.usercode.command_line import PLACEHOLDER, CommandLine

SPECIAL_PLACEHOLDERS = ("theta", "seed", "seed32", "input", "output")


class CommandOptions(OwnOptions):
    """A simulator that is a program of its own, run once per row in the config's folder."""

    command: CommandLine
    """With {NAME} for a parameter, {theta} for all, {seed} or {seed32}, {input} for a text file
    of the parameters, and {output} for the file to write (otherwise it prints its numbers)."""
    conda: DataFile | None = None
    """An environment file. The environment is built once, and the command runs within it."""

    @model_validator(mode="after")
    def _check_theta(self) -> Self:
        if any("{theta}" in a and a != "{theta}" for a in self.command.arguments):
            raise InputError("{theta} must be an argument by itself: it becomes one per parameter.")
        return self

    @property
    def code(self) -> UserCode:
        return self.command

    @property
    def working_folder(self) -> Path:
        return self.command.folder

    @property
    def seeding_advice(self) -> str:
        return "Seed all its randomness from {seed} or {seed32}."

    @property
    def environment(self) -> DataFile | None:
        return self.conda

    def check(self, names: Sequence[str]) -> None:
        super().check(names)
        names = self.input_names(names)
        used = PLACEHOLDER.findall(" ".join(self.command.arguments))
        for name in used:
            if name not in (valid := [*names, *SPECIAL_PLACEHOLDERS]):
                raise InputError(
                    f"command: unknown placeholder {{{name}}}. {suggestion(name, valid)}"
                )
        if not set(used) & {*names, "theta", "input"}:
            raise InputError("command: it gets no parameter. Add {theta}, {input} or {NAME}.")
        program = self.command.arguments[0]
        path = str(self.command.folder / program) if "/" in program else program
        if self.conda:
            conda_program()
        elif not shutil.which(path):
            raise InputError(f"command: '{program}' was not found, or is not executable.")

    def build(self, names: Sequence[str]) -> Simulator:
        from cosmili.simulators.own.command import command_simulator

        given = self.input_names(names)
        inner = command_simulator(self, self.command, self.conda, given, self._running())
        return self._taking(names, inner, forks=True)
