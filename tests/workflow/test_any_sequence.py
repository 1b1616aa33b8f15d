"""Whatever a user has done before, a run publishes what a fresh run of the config would.

COSMILI_SEQUENCES=200 pytest tests/workflow/test_any_sequence.py runs more of them.
"""

import fcntl
import json
import os
import random
import re
import shutil
import signal
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pytest

import cosmili
from projects import ANALYSES
from warm import WarmProject

SEQUENCES, STEPS = int(os.environ.get("COSMILI_SEQUENCES", 4)), 6
FIXED_NAMES = (
    "*.html",
    "summary.json",
    "constraints.*",
    "methods.tex",
    "references.bib",
    "observations/*.txt",
    "diagnostics/*",
)
FIXED_NAMES += ("chains/*/*", "plots/*.*", "plots/*/*")


class Config(NamedTuple):
    """The model of the user's files: all that a result may depend on."""

    gain: str = "1.0"
    offset: str = "0.0"
    datum: str = "1.05"
    derived: str = "2 * a"
    label: str = "a"
    methods: tuple = ("abc", "exact")
    counts: tuple = (3000,)
    seed: int = 0


ALTERNATIVES = Config("2.0", "0.2", "1.25", "a ** 2", "A", ("exact", "wide"), (3000, 500), 7)


def write(project, config, harmless=0):
    """`harmless` numbers a comment and a time limit, on which nothing may depend."""
    shutil.copytree(ANALYSES / "gain", project.folder, dirs_exist_ok=True)  # keeping the old dates
    project.replace("sim.py", "GAIN = 1.0", f"GAIN = {config.gain}  # {harmless}")
    project.replace("lib/helper.py", "0.0", f"{config.offset}  # {harmless}")
    project.replace("obs.txt", "1.05", config.datum)
    for name in ("sim.py", "lib/helper.py", "obs.txt"):
        shutil.copystat(ANALYSES / "gain" / name, project.folder / name)
    project.edit(
        simulator=project.settings["simulator"] | {"time_limit": 100 + harmless},
        parameters={"a": {"uniform": [0, 2], "label": config.label}},
        derived={"b": config.derived},
        variants={"wide": {"method": "abc", "quantile": 0.1}},
        methods=list(config.methods),
        simulations={"count": list(config.counts)},
        seed=config.seed,
    )


def published(results):
    """The content of each file, without the keys and the times, which tell its history."""
    found = {}
    for path in (path for pattern in FIXED_NAMES for path in results.glob(pattern)):
        content = path.read_bytes()
        if path.suffix == ".npz":
            content = {name: array.tolist() for name, array in np.load(path).items()}
        elif path.suffix == ".json":
            content = json.loads(content) | {"key": None}
        elif path.suffix == ".html":
            content = re.sub(rb"(?s)<h2>Time and memory.*?</table>", b"", content)
        found[path.relative_to(results).as_posix()] = content
    return found


@pytest.fixture(scope="session")
def fresh(shared_folder):
    """The results folder of a config's first run."""

    def results(config):
        name = re.sub(r"\W", "_", repr(tuple(config)).replace("**", "power"))
        project = WarmProject(shared_folder / name)
        with (shared_folder / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (project.folder / "results/gain/report.html").exists():
                write(project, config)
                project.run()
        return project.results

    return results


class User:
    def __init__(self, folder, seed, fresh):
        self.random, self.fresh, self.seals = random.Random(seed), fresh, {}
        self.configs, self.shown = [Config()], [Config()]
        self.project = WarmProject(folder / "project")
        if self.random.random() < 0.8:
            shutil.copytree(fresh(Config()).parents[1], self.project.folder)
        self.save()

    def save(self):
        write(self.project, self.configs[-1], harmless=self.random.randrange(3))

    def edit(self):
        config, field = self.configs[-1], self.random.choice(Config._fields)
        values = {getattr(Config(), field), getattr(ALTERNATIVES, field)} - {getattr(config, field)}
        self.configs.append(config._replace(**{field: values.pop()}))
        self.save()

    def undo(self):
        self.configs = self.configs[:-1] or [Config()]
        self.save()

    def move(self):
        old = self.project.folder
        new = old.with_name(old.name + "-moved")
        if self.random.random() < 0.5:
            old.rename(new)
        else:  # with new dates, in no particular order
            shutil.copytree(old, new, copy_function=shutil.copy)
            shutil.rmtree(old)
        self.project = WarmProject(new)

    def forget(self):
        shutil.rmtree(self.project.folder / ".snakemake", ignore_errors=True)

    def override(self):
        self.run("--config", "seed=7", config=self.configs[-1]._replace(seed=7))

    def interrupt(self):
        if self.random.random() < 0.7:
            self.edit()
        jobs, how = self.random.randrange(1, 9), self.random.choice([signal.SIGKILL, signal.SIGINT])
        with self.project.running(*self._cores(), succeeds=None) as snakemake:
            while snakemake.is_alive() and self.project.printed.count("jobid: ") < 2 * jobs:
                time.sleep(0.01)
            time.sleep(self.random.random() / 5)
            with suppress(ProcessLookupError):
                os.killpg(snakemake.pid, how)
        self.shown.append(self.configs[-1])
        found = published(self.project.results)
        options = (published(self.fresh(config)) for config in self.shown)
        assert any(not _differing(found, expected) for expected in options), "files are mixed"
        self._check_simulations()

    def run(self, *arguments, config=None, target=None):
        config = config or self.configs[-1]
        target = target or self.random.choice(
            ["report", "report", "diagnose", "sample", "simulate"]
        )
        self.project.run(target, *self._cores(), *arguments)
        self.shown = [config]
        found, expected = published(self.project.results), published(self.fresh(config))
        assert not _differing(found, expected)
        assert target != "report" or found.keys() == expected.keys()
        ours, theirs = cosmili.load(self.project.results), cosmili.load(self.fresh(config))
        np.testing.assert_array_equal(ours.simulations.x, theirs.simulations.x)
        for method in config.methods if target != "simulate" else ():
            chains = (results.chain("data", method) for results in (ours, theirs))
            np.testing.assert_array_equal(*(chain.theta for chain in chains))
        self._check_simulations()

    def _cores(self):
        return "--cores", self.random.choice([1, 2, 8])

    def _check_simulations(self):
        seals = self.project.seals()
        assert self.seals.items() <= seals.items(), "a finished shard is gone, or was made again"
        self.seals = seals


def _differing(found, expected):
    return [name for name in found if found[name] != expected.get(name)]


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_every_published_file_agrees_with_a_fresh_run(tmp_path, fresh, seed):
    user = User(tmp_path, seed, fresh)
    user.seals = user.project.seals()
    actions = {
        "edit": 5,
        "run": 4,
        "undo": 3,
        "interrupt": 2,
        "override": 1,
        "move": 1,
        "forget": 1,
    }
    for action in user.random.choices(list(actions), list(actions.values()), k=STEPS):
        print(action, user.configs[-1])
        getattr(user, action)()
    user.run(target="report")
    shutil.rmtree(tmp_path)
