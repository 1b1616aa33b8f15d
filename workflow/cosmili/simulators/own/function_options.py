"""The options of a simulator that is a Python function."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from cosmili.simulators.base import Simulator
from cosmili.simulators.own.options import OwnOptions
from cosmili.usercode.code import UserCode
from cosmili.usercode.reference import CodeReference

BATCH_ROWS = 256


class FunctionOptions(OwnOptions):
    """A simulator written in Python."""

    function: CodeReference
    """`file.py:name` of the function, called as (theta, rng)."""
    form: Literal["row", "batched", "jax", "torch"] = "row"
    """row: one row and a NumPy Generator. batched: many rows and a Generator. jax: one row and a
    key, compiled and vectorised for you. torch: many rows and a torch.Generator."""

    @property
    def code(self) -> UserCode:
        return self.function

    @property
    def working_folder(self) -> Path:
        return Path.cwd()

    @property
    def seeding_advice(self) -> str:
        given = "key" if self.form == "jax" else "generator"
        return f"Take all randomness from the {given} that the function is given."

    def identity(self) -> dict[str, Any]:
        # The first torch functions were given single precision.
        return super().identity() | ({"numerics": 2} if self.form == "torch" else {})

    @property
    def uses_gpu(self) -> bool:
        return bool(self.library) if self.resources.gpu is None else self.resources.gpu

    @property
    def library(self) -> str | None:
        return self.form if self.form in ("jax", "torch") else None

    @property
    def block_rows(self) -> int:
        return BATCH_ROWS if self.form in ("batched", "torch") else 1

    def build(self, names: Sequence[str]) -> Simulator:
        return self._build(names, self.block_rows)

    def build_matched(self, names: Sequence[str]) -> Simulator:
        return self._build(names, 1)

    def _build(self, names: Sequence[str], block_rows: int) -> Simulator:
        from cosmili.simulators.own.function import function_simulator

        rows = block_rows if self.block_rows > 1 else None
        inner = function_simulator(self, self.function, self.form, rows, self._running())
        return self._taking(names, inner, forks=self.form in ("row", "batched"))
