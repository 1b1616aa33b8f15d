"""What each kind of job asks for. Retries get more memory and time."""

import math
from collections.abc import Callable
from typing import Any

from cosmili.config.analysis import Analysis
from cosmili.config.jobs import JobSettings, Partition
from cosmili.pipeline.engine import Engine
from cosmili.pipeline.planning.site import UNNAMED, Site, may_use_gpus
from cosmili.simulators.own.options import own_in
from cosmili.tasks.pretraining import COMPARE_SHAPES
from cosmili.tasks.shared import OBSERVE
from cosmili.tasks.task import Runs, Stage

DEFAULTS = {"mem_mb": 4000, "runtime": 120}
CLUSTER_THREADS = 4
# All the jobs of a stage run where its costly ones do, and count towards its cap.
PLACE = {"partition", "gpu", "at_once"}


class Requests:
    def __init__(self, engine: Engine, analysis: Analysis, site: Site) -> None:
        self._engine, self._analysis, self._site = engine, analysis, site
        self._on_cluster = engine.on_cluster
        # By their key under `jobs`.
        self._simulators = {"simulate": analysis.simulator, "pretraining": analysis.cheap_simulator}
        self._gpu_partition = engine.default_resource("gpu_partition")
        self._cores = CLUSTER_THREADS if self._on_cluster else engine.cores
        self._gpus = may_use_gpus(engine, analysis)
        for stage, settings in analysis.jobs:
            if settings.at_once:
                engine.limit(f"{stage}_jobs", settings.at_once)

    @property
    def conda_environment(self) -> str:
        return "cuda.yaml" if self._gpus and self._gpu_partition else "cpu.yaml"

    def runs_here(self, stage: Stage) -> bool:
        """Without a wait in the queue, as the data do unless they are costly to simulate."""
        quick = self._analysis.simulator is None or self._analysis.simulator.cheap
        return stage.runs is Runs.HERE or (stage is OBSERVE and quick)

    def threads(self, stage: Stage) -> int:
        if stage.runs in (Runs.TRAINING, Runs.TRAINING_PILOT):
            return self._analysis.jobs.train.threads or 1
        if stage.runs is Runs.ON_CORES:
            return self._cores
        simulates = (Runs.FEW_ROWS, Runs.SIMULATOR, Runs.SHARD, Runs.SIMULATOR_PILOT)
        fills_cores = stage.runs in simulates and stage not in (OBSERVE, COMPARE_SHAPES)
        return self._simulator_threads(_simulating(stage)) if fills_cores else 1

    def resources(self, stage: Stage) -> dict[str, Any]:
        jobs, no_gpu = self._analysis.jobs, JobSettings(gpu=False)
        simulate = _simulating(stage)
        match stage.runs:
            case Runs.ON_CPU | Runs.ON_CORES:
                return self._request("train", no_gpu)
            case Runs.FEW_ROWS if not own_in(self._simulators[simulate]):
                return self._request(simulate, no_gpu)
            case Runs.FEW_ROWS | Runs.SIMULATOR:
                return self._request(simulate, getattr(jobs, simulate), PLACE)
            case Runs.SHARD:
                return self._request(simulate, getattr(jobs, simulate))
            case Runs.NETWORK:
                return self._request("train", jobs.train, PLACE | {"mem_mb"})
            case Runs.TRAINING:
                return self._request("train", jobs.train)
            case Runs.SIMULATOR_PILOT:
                return self._piloting(simulate)
            case Runs.TRAINING_PILOT:
                return self._piloting("train")
        return {}

    def _piloting(self, stage: str) -> dict[str, Any]:
        """By the wildcard `partition`."""

        def resource(name: str, wildcards: Any, attempt: int) -> Any:
            place = wildcards.partition
            gpu = self._site.partitions[place].gpu if self._on_cluster else None
            settings = JobSettings(partition=None if place == UNNAMED else place, gpu=gpu)
            value = self._request(stage, settings).get(name)
            return value(wildcards, attempt) if callable(value) else value

        def named(name: str) -> Callable[..., Any]:
            return lambda wildcards, attempt: resource(name, wildcards, attempt)

        return {name: named(name) for name in [*DEFAULTS, "gpu", "gpu_library", "slurm_partition"]}

    def _simulator_threads(self, stage: str) -> int:
        """The user's simulator fills a job's cores with rows. Built-ins run a job on each core."""
        threads, simulator = getattr(self._analysis.jobs, stage).threads, self._simulators[stage]
        asked = [each.resources for each in own_in(simulator)]
        wanted = (each.threads or max(self._cores, each.threads_per_row) for each in asked)
        return threads or max(wanted, default=1)

    def _request(
        self, stage: str, settings: JobSettings, only: set[str] | None = None
    ) -> dict[str, Any]:
        given = settings.model_dump(include=only, exclude_none=True)
        library, wants_gpu = "torch" if stage == "train" else None, stage == "train"
        if simulator := self._simulators.get(stage):
            given = simulator.needs() | given
            library, wants_gpu = simulator.library, simulator.uses_gpu
        gpu = self._gpus and given.get("gpu", wants_gpu)
        partition = given.get("partition") or (self._gpu_partition if gpu else None)
        limits = self._analysis.plan.partitions.get(partition or "", Partition())
        request: dict[str, Any] = {
            name: _growing(given.get(name) or self._default(name), most)
            for name, most in (("mem_mb", limits.max_mem_mb), ("runtime", limits.max_time))
        }
        if gpu:
            request["gpu"] = 1
        if gpu and library and (self._on_cluster or self._analysis.gpu is True):
            request["gpu_library"] = library
        if partition := partition or self._engine.default_resource("slurm_partition"):
            request["slurm_partition"] = partition
        if "at_once" in given:
            request[f"{stage}_jobs"] = 1
        return request

    def _default(self, name: str) -> int:
        given = self._engine.default_resource(name) or ""
        return int(given) if given.isdigit() else DEFAULTS[name]


def _simulating(stage: Stage) -> str:
    return "pretraining" if stage.for_pretraining else "simulate"


def _growing(first: int, most: float | None) -> Callable[..., int]:
    return lambda wildcards, attempt: int(min(first * 2 ** (attempt - 1), most or math.inf))
