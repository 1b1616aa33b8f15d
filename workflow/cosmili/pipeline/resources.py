"""What each kind of job asks for. Retries get more memory and time."""

import math
from collections.abc import Callable, Hashable
from typing import Any

from cosmili.config.analysis import Analysis
from cosmili.config.jobs import JobSettings, Partition
from cosmili.pipeline.devices import ANY_GPU, CPU
from cosmili.pipeline.engine import Engine
from cosmili.pipeline.job import BUDGET, DEVICE
from cosmili.pipeline.planning.site import Site, may_use_gpus, slurm_name
from cosmili.pipeline.profile import Profile
from cosmili.simulators.own.options import own_in
from cosmili.tasks.prerequisites import DOWNLOAD, ENVIRONMENT
from cosmili.tasks.pretraining import COMPARE_SHAPES
from cosmili.tasks.shared import OBSERVE
from cosmili.tasks.task import Runs, Stage

MEM_MB, RUNTIME = 4000, 120
CLUSTER_THREADS = 4
# All the jobs of a stage run where its costly ones do, and count towards its cap.
PLACE = {"partition", "gpu", "at_once"}


class Requests:
    def __init__(self, engine: Engine, analysis: Analysis, site: Site) -> None:
        self._engine, self._analysis, self._site = engine, analysis, site
        self._on_cluster = engine.on_cluster
        # By their key under `jobs`.
        self._simulators = {"simulate": analysis.simulator, "pretraining": analysis.cheap_simulator}
        self._profile = Profile(engine)
        self._cores = CLUSTER_THREADS if self._on_cluster else engine.cores
        self._gpus = may_use_gpus(self._profile, analysis)
        for stage, settings in analysis.jobs:
            if settings.at_once:
                engine.limit(f"{stage}_jobs", settings.at_once)

    @property
    def conda_environment(self) -> str:
        return "cuda.yaml" if self._gpus and self._on_cluster else "cpu.yaml"

    def runs_here(self, stage: Stage) -> bool:
        """Without a wait in the queue, as the data do unless they are costly to simulate."""
        if self._on_cluster and not self._profile.uses_login_node:
            return stage in (DOWNLOAD, ENVIRONMENT)  # since compute nodes may have no internet
        quick = self._analysis.simulator is None or self._analysis.simulator.cheap
        return stage.runs is Runs.HERE or (stage is OBSERVE and quick)

    def short_kind(self, stage: Stage) -> Hashable | None:
        """Stages with the same one are short and ask for the same, so they can share a job."""
        if not (self._on_cluster and self._profile.bundles_jobs) or self.runs_here(stage):
            return None
        section, simulator = _simulating(stage), self._simulators[_simulating(stage)]
        short = stage.runs in (Runs.HERE, Runs.NETWORK)
        if stage.runs in (Runs.FEW_ROWS, Runs.SIMULATOR, Runs.SHARD):
            # Jobs that the user or a plan has sized stay as they are.
            sized = stage.runs is Runs.SHARD and getattr(self._analysis.jobs, section).runtime
            short = not (simulator and (sized or simulator.map_part or not simulator.cheap))
        if not short or self._engine.is_set_by_name(stage.name):
            return None
        section, given = self._asked(stage)
        capped = section if "at_once" in given else None
        return self.threads(stage), capped, frozenset(given.items())

    def device(self, stage: Stage) -> str:
        return self._device(*self._asked(stage))

    def threads(self, stage: Stage) -> int:
        if stage.runs in (Runs.TRAINING, Runs.TRAINING_PILOT):
            return self._analysis.jobs.train.threads or 1
        if stage.runs is Runs.ON_CORES:
            return self._cores
        simulates = (Runs.FEW_ROWS, Runs.SIMULATOR, Runs.SHARD, Runs.SIMULATOR_PILOT)
        fills_cores = stage.runs in simulates and stage not in (OBSERVE, COMPARE_SHAPES)
        return self._simulator_threads(_simulating(stage)) if fills_cores else 1

    def resources(self, stage: Stage) -> dict[str, Any]:
        if stage.runs in (Runs.SIMULATOR_PILOT, Runs.TRAINING_PILOT):
            return self._piloting(stage)
        if stage.runs is Runs.HERE and self.runs_here(stage):
            return {}
        return self._request(stage, *self._asked(stage))

    def _asked(self, stage: Stage) -> tuple[str, dict[str, Any]]:
        """The stage's key under `jobs`, and what the config and the simulator ask for it."""
        simulate, jobs = _simulating(stage), self._analysis.jobs
        match stage.runs:
            case Runs.FEW_ROWS if not own_in(self._simulators[simulate]):
                return self._completed(simulate, JobSettings(gpu=False))
            case Runs.FEW_ROWS | Runs.SIMULATOR:
                return self._completed(simulate, getattr(jobs, simulate), PLACE)
            case Runs.SHARD | Runs.SIMULATOR_PILOT:
                return self._completed(simulate, getattr(jobs, simulate))
            case Runs.NETWORK:
                return self._completed("train", jobs.train, PLACE | {"mem_mb"})
            case Runs.TRAINING | Runs.TRAINING_PILOT:
                return self._completed("train", jobs.train)
        return self._completed("train", JobSettings(gpu=False))

    def _completed(
        self, section: str, settings: JobSettings, only: set[str] | None = None
    ) -> tuple[str, dict[str, Any]]:
        given = settings.model_dump(include=only, exclude_none=True)
        if simulator := self._simulators.get(section):
            given = {"gpu": simulator.uses_gpu} | simulator.needs() | given
        return section, given | {"gpu": self._gpus and given.get("gpu", section == "train")}

    def _piloting(self, stage: Stage) -> dict[str, Any]:
        """By the wildcard `partition`."""
        section, requests = self._asked(stage)[0], {}
        for name, partition in self._site.partitions.items():
            gpu = partition.gpu if self._on_cluster else None
            settings = JobSettings(partition=slurm_name(name), gpu=gpu)
            requests[name] = self._request(stage, *self._completed(section, settings))

        def by_partition(name: str) -> Callable[..., Any]:
            return lambda wildcards, **job: _value(
                requests[wildcards.partition].get(name), wildcards, job
            )

        return {name: by_partition(name) for name in set().union(*requests.values())}

    def _simulator_threads(self, stage: str) -> int:
        """The user's simulator fills a job's cores with rows. Built-ins run a job on each core."""
        threads, simulator = getattr(self._analysis.jobs, stage).threads, self._simulators[stage]
        asked = [each.resources for each in own_in(simulator)]
        wanted = (each.threads or max(self._cores, each.threads_per_row) for each in asked)
        return threads or max(wanted, default=1)

    def _request(self, stage: Stage, section: str, given: dict[str, Any]) -> dict[str, Any]:
        gpu, threads = given["gpu"], self.threads(stage)
        request = self._profile.resources(gpu=gpu)
        if partition := given.get("partition"):
            request["slurm_partition"] = partition
        partition = partition or self._profile.partition(gpu=gpu)
        limits = self._analysis.plan.partitions.get(partition or "", Partition())
        if isinstance(cpus := request.get("cpus_per_task"), int):
            request["cpus_per_task"] = max(cpus, threads)
        first = given.get("runtime") or request.get("runtime") or RUNTIME
        request["runtime"] = _growing(first, limits.max_time)
        cores = request.get("cpus_per_task") or threads
        request |= _memory(request, given.get("mem_mb"), limits.max_mem_mb, cores)
        if "at_once" in given:
            request[f"{section}_jobs"] = 1
        request[DEVICE] = self._device(section, given)
        return {name: _nothing if value is None else value for name, value in request.items()}

    def _device(self, section: str, given: dict[str, Any]) -> str:
        simulator = self._simulators.get(section)
        return ((simulator.library or ANY_GPU) if simulator else "torch") if given["gpu"] else CPU


def _memory(
    site: dict[str, Any], asked: int | None, most: int | None, cores: Any
) -> dict[str, Any]:
    """In the form that the site takes: for the job, for each core, or not at all."""
    each, whole = site.get("mem_mb_per_cpu"), site.get("mem_mb")
    if callable(each):
        return {"mem_mb": 0, BUDGET: asked or MEM_MB}
    cores = cores if isinstance(cores, int) else 1
    budget = _growing(asked or (each and each * cores) or whole or MEM_MB, most)
    if not each:
        return {"mem_mb": 0 if whole == 0 else budget, BUDGET: budget}

    def per_core(wildcards: Any, **job: Any) -> int:
        return math.ceil(budget(wildcards, **job) / cores)

    return {"mem_mb": 0, "mem_mb_per_cpu": per_core, BUDGET: budget}


def _simulating(stage: Stage) -> str:
    return "pretraining" if stage.for_pretraining else "simulate"


def _growing(first: int | Callable[..., int], most: float | None) -> Callable[..., int]:
    """An expression of the user's says by itself what a retry gets."""
    if callable(first):
        return first
    return lambda wildcards, **job: int(min(first * 2 ** (job["attempt"] - 1), most or math.inf))


def _value(resource: Any, wildcards: Any, job: dict[str, Any]) -> Any:
    return resource(wildcards, **job) if callable(resource) else resource


def _nothing(wildcards: Any, **job: Any) -> None:
    """Keeps Snakemake from taking the profile's value."""
