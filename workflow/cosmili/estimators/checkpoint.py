"""The record of a fit, and the file from which fits resume."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from cosmili.storage.atomic import published


@dataclass
class Record:
    """One entry for each epoch."""

    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)  # of CPU time since training began
    initial_loss: float = math.inf
    steps: int = 0

    def best(self, epochs: int | None = None) -> tuple[float, int]:
        """The lowest validation loss within so many epochs, and its epoch: 0 is the start."""
        losses = [self.initial_loss, *self.validation_loss[:epochs]]
        return min((loss, epoch) for epoch, loss in enumerate(losses))


class Checkpoint:
    """It only saves time, so a file that is damaged or of another task is passed over."""

    def __init__(self, path: Path | None = None, task: str = "") -> None:
        self.path, self.task = path, task
        self.records: dict[str, Record] = {}
        self._tensors: dict[str, Tensor] = {}
        if path and path.is_file():
            with suppress(SafetensorError), safe_open(path, "pt") as file:
                metadata, keys = file.metadata() or {}, file.keys()
                if metadata.get("task") == task:
                    self._tensors = {key: file.get_tensor(key) for key in keys}
                    stored = json.loads(metadata["records"])
                    self.records = {name: Record(**each) for name, each in stored.items()}

    def restore(self, name: str, state: Mapping[str, Tensor]) -> Record | None:
        """Fill the tensors of this fit and give its record, if it is here whole."""
        stored = {key: self._tensors.get(f"{name}/{key}") for key in state}
        pairs = [(state[key], tensor) for key, tensor in stored.items() if tensor is not None]
        if len(pairs) < len(state) or any(a.shape != b.shape for a, b in pairs):
            return None
        for target, tensor in pairs:
            target.copy_(tensor)
        return self.records[name]

    def follow(self, name: str, state: Mapping[str, Tensor], record: Record) -> None:
        """`save` writes these as they then are."""
        self.records[name] = record
        self._tensors |= {f"{name}/{key}": tensor for key, tensor in state.items()}

    def save(self) -> None:
        if not self.path:
            return
        records = json.dumps({name: asdict(record) for name, record in self.records.items()})
        tensors = {key: t.cpu().contiguous().clone() for key, t in self._tensors.items()}
        with published(self.path) as draft:
            save_file(tensors, draft, {"task": self.task, "records": records})
