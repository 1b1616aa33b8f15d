"""What a Snakemake profile says of the site, under `default-resources`."""

import re
from typing import Any

from cosmili.core.errors import InputError, suggestion
from cosmili.pipeline.engine import Engine

# `gpu_NAME` stands for NAME in jobs with a GPU. The SLURM plugin knows some by a longer name.
LONGER = {name: f"slurm_{name}" for name in ("partition", "account", "extra")}
PLAIN = (
    *("qos", "constraint", "clusters", "gres", "nodes", "tasks", "tmpdir", "runtime"),
    *("cpus_per_task", "mem_mb", "mem_mb_per_cpu", *LONGER.values()),
)
FOR_GPU_JOBS = {f"gpu_{name}": LONGER.get(name, name) for name in (*LONGER, *PLAIN)}
ONLY_WITH_GPU = ("gpu", "gpu_model", "cpus_per_gpu", "tasks_per_gpu")
SWITCHES = ("use_login_node", "bundle_jobs")
NO_GPUS, UNSET = "cpu-only", "none"


class Profile:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._given = engine, engine.default_resources
        known = [*FOR_GPU_JOBS, *ONLY_WITH_GPU]
        for name in self._given:
            if name.startswith("gpu_") and name not in known:
                raise InputError(f"the profile's {name} is no setting. {suggestion(name, known)}")
            if "mem_mb" in name and re.fullmatch(r"[\d.]+\s*[a-z]+", self._text(name)):
                raise InputError(
                    f"the profile's {name} takes a number of megabytes, without a unit."
                )
            if name in SWITCHES and self._text(name) not in ("true", "false"):
                raise InputError(f"the profile's {name} must be true or false.")
        if not re.fullmatch(r"([1-9]\d*)?", self._text("jobs_per_gpu")):
            raise InputError("the profile's jobs_per_gpu must be a whole number above 0.")

    @property
    def has_gpus(self) -> bool:
        return self._text("gpu_partition") != NO_GPUS

    @property
    def uses_login_node(self) -> bool:
        return self._text("use_login_node") != "false"

    @property
    def bundles_jobs(self) -> bool:
        return self._text("bundle_jobs") != "false"

    def partition(self, *, gpu: bool) -> str | None:
        name = self._written(gpu=gpu).get("slurm_partition")
        return name and name.strip("\"'")

    def resources(self, *, gpu: bool) -> dict[str, Any]:
        """For one kind of job: numbers, functions of the job, and None for what it must lack."""
        return {
            name: None if text is None else self._engine.parsed_resource(name, text)
            for name, text in self._written(gpu=gpu).items()
        }

    def _written(self, *, gpu: bool) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for name, text in self._given.items():
            asks_for_gpu = name in ONLY_WITH_GPU or (name == "gres" and "gpu" in text)
            unused = name in FOR_GPU_JOBS or name in SWITCHES or (asks_for_gpu and not gpu)
            found[name] = None if unused else text
        for name, target in FOR_GPU_JOBS.items():
            if gpu and name in self._given:
                found[target] = None if self._text(name) == UNSET else self._given[name]
        if gpu:  # by one flag alone
            found["gpu"] = None if "gpu" in (found.get("gres") or "") else found.get("gpu") or "1"
        return found

    def _text(self, name: str) -> str:
        return self._given.get(name, "").strip("\"'").lower()
