"""What Snakemake tells a job."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cosmili.pipeline.devices import CPU

SAFE_PATH, SET_BY_RUN = "PYTHONSAFEPATH", "cosmili"
# Resources that tell a job what uses its GPU, and how much memory it may count on.
DEVICE, BUDGET = "device", "budget_mb"


@dataclass(frozen=True)
class Job:
    output: Path
    log: Path
    threads: int
    resources: dict[str, Any]
    config: dict[str, str]  # the snapshot of the run

    @property
    def device(self) -> str:
        return self.resources.get(DEVICE, CPU)
