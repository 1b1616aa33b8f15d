"""The partitions that a plan may choose from."""

import math
import re
import shutil
import subprocess

from cosmili.config.analysis import Analysis
from cosmili.config.jobs import Partition
from cosmili.core.sections import Section
from cosmili.pipeline.engine import Engine
from cosmili.pipeline.profile import Profile
from cosmili.simulators.options import SimulatorOptions

# These stand for where the profile sends jobs if it names no partition, or for this machine.
UNNAMED, UNNAMED_GPU = "_", "_gpu"


class Site(Section):
    partitions: dict[str, Partition]
    on_cluster: bool
    cores: int | None = None  # that the jobs share, if they run on this machine

    def for_simulator(self, simulator: SimulatorOptions) -> list[str]:
        usable = [name for name, p in self.partitions.items() if simulator.uses_gpu or not p.gpu]
        return usable or list(self.partitions)


def may_use_gpus(profile: Profile, analysis: Analysis) -> bool:
    return analysis.gpu is not False and profile.has_gpus


def site_of(engine: Engine, analysis: Analysis) -> Site:
    """The partitions of `plan`, or else those of the profile, or else this machine."""
    given, on_cluster, profile = analysis.plan.partitions, engine.on_cluster, Profile(engine)
    with_gpus = profile.partition(gpu=True) or UNNAMED_GPU
    partitions = given or {UNNAMED: Partition(), with_gpus: Partition(gpu=True)}
    most = engine.max_jobs or math.inf
    usable = {
        name: limits.model_copy(update={"max_jobs": min(limits.max_jobs, most)})
        for name, limits in partitions.items()
        if not limits.gpu or (may_use_gpus(profile, analysis) and on_cluster)
    }
    if usable and (given or on_cluster):
        return Site(partitions=usable, on_cluster=True)
    return Site(partitions={UNNAMED: Partition()}, on_cluster=False, cores=engine.cores)


def slurm_name(partition: str) -> str | None:
    return None if partition in (UNNAMED, UNNAMED_GPU) else partition


def cores_in(partition: str) -> int | None:
    """All that SLURM has there, if it can be asked."""
    if not shutil.which("sinfo"):
        return None
    said = subprocess.run(
        ["sinfo", "-h", "-o", "%P %C"], capture_output=True, text=True, check=False
    )
    name = r"\S+\*" if partition == UNNAMED else rf"{re.escape(partition)}\*?"
    return sum(map(int, re.findall(rf"^{name} \S+/(\d+)$", said.stdout, re.MULTILINE))) or None
