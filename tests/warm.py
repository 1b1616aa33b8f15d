"""Snakemake and its jobs, forked from a process that has imported the libraries already.

That saves most of a small run's time, for the tests that need many runs.
"""

import atexit
import multiprocessing
import os
import sys
from contextlib import contextmanager, suppress

from projects import Project

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        *("snakemake.cli", "snakemake.workflow", "snakemake.iocontainers", "scipy.stats"),
        *("cosmili.pipeline.launch", "cosmili.pipeline.scripts", "cosmili.tasks.simulate"),
        *("cosmili.report.triangle", "cosmili.report.checks", "cosmili.pipeline.stages.report"),
        *("cosmili.pipeline.stages.diagnose", "cosmili.methods.exact.stages"),
        *("matplotlib.backends.backend_pdf", "cosmili.simulators.own.function", "pytest"),
        *("jax", "cosmili.methods.neural.training"),
        *("cosmili.methods.neural.sampling", "cosmili.methods.neural.evidence"),
    ]
)


class WarmProject(Project):
    """But on a cluster, whose jobs start afresh, it runs as any other."""

    def run(self, *arguments, succeeds=True):
        if "--profile" in arguments:
            return super().run(*arguments, succeeds=succeeds)
        with self.running(*arguments, succeeds=succeeds):
            pass
        return self.printed

    @property
    def printed(self):
        return (self.folder / "printed.txt").read_text()

    @contextmanager
    def running(self, *arguments, succeeds=True):
        """Its process leads a group, with its jobs. `succeeds` may be None, for either."""
        if "--profile" in arguments:
            with super().running(*arguments, succeeds=succeeds) as snakemake:
                yield snakemake
            return
        (self.folder / "printed.txt").write_text("")
        variables = {key: value for key, value in os.environ.items() if key != "SLURM_CONF"}
        variables["SOURCE_DATE_EPOCH"] = "0"  # so that a figure's PDF has the same bytes each time
        line = self.command(*arguments)[3:]
        snakemake = CONTEXT.Process(target=_snakemake, args=(line, self.folder, variables))
        snakemake.start()
        try:
            yield snakemake
            snakemake.join(1200)
            assert succeeds in (None, snakemake.exitcode == 0), self.printed[-6000:]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(snakemake.pid, 9)


def _enter(folder, variables):
    os.setpgid(0, 0)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    log = os.open("printed.txt", os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)


def _snakemake(arguments, folder, variables):
    from snakemake.cli import main

    from cosmili.pipeline.local_jobs import fork_spare

    _enter(folder, variables)
    fork_spare()
    sys.argv = ["snakemake", *arguments]
    try:
        main(arguments)
    finally:
        atexit._run_exitfuncs()
