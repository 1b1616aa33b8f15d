"""Ways in which a result could come from other settings, code or data than the config's."""

import json
import os
import re
import shutil
import sys

import numpy as np
import pytest

import cosmili
from cluster import wait_for

SHELL_SIMULATOR = """# Four measurements.
awk -v a=$1 -v s=$2 'BEGIN { GAIN = 1; srand(s); for (i = 0; i < 4; i++)
    print GAIN * a + 0.1 * sqrt(-2 * log(1 - rand())) * cos(6.2831853 * rand()) }'
"""
PYTHON_COMMAND = """import importlib, random, sys
sys.path.insert(0, "lib")
random.seed(int(sys.argv[2]))
offset = importlib.import_module("Helper".lower()).OFFSET
print(*(random.gauss(float(sys.argv[1]) + offset, 0.1) for _ in range(4)))
"""


def assert_finds(project, mean, sd=0.05):
    """In every place that a user looks."""
    results = project.summary()["observations"]["data"]
    for method, result in results.items():
        found = result["constraints"]["a"]
        text = np.loadtxt(project.results / "chains" / "data" / f"{method}.txt")
        assert found["mean"] == pytest.approx(mean, abs=(0.1 if method == "exact" else 0.3) * sd)
        assert np.average(text[:, 2], weights=text[:, 0]) == pytest.approx(found["mean"])
        assert repr(found["mean"]) in project.one("constraints.csv").read_text()
        assert f">{found['mean']:.3f} ± " in project.one("report.html").read_text()
    assert results["exact"]["constraints"]["a"]["sd"] == pytest.approx(sd, rel=0.07)


def as_command(project, command, count=20):
    simulator, simulations = {"command": command}, {"count": [count]}
    return project.edit(simulator=simulator, simulations=simulations, methods=["abc"])


def noise(project):
    simulations = cosmili.load(project.results).simulations
    return simulations.x - simulations.theta


def test_an_edit_that_is_undone_brings_back_the_first_results_without_a_job(gain):
    gain.run()
    gain.replace("sim.py", "GAIN = 1.0", "GAIN = 2.0").run()
    assert_finds(gain, 0.5, 0.025)
    printed = gain.replace("sim.py", "GAIN = 2.0", "GAIN = 1.0").run()
    assert_finds(gain, 1.0)
    assert printed.count("rule ") == 1
    assert "Nothing to be done" in gain.run()


def test_a_helper_counts_once_it_is_loaded_though_its_date_and_size_stay(gain):
    gain.run()
    helper = gain.folder / "lib" / "helper.py"
    assert list(helper.parent.glob("__pycache__/*")) or sys.dont_write_bytecode
    before = helper.stat()
    gain.replace("lib/helper.py", "0.0", "0.3")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    gain.run()
    assert_finds(gain, 0.7)


@pytest.mark.parametrize("route", ["a link", "read as text", "a zip", "bytecode kept elsewhere"])
def test_a_helper_counts_by_whatever_route_it_comes(gain, monkeypatch, route):
    library = gain.folder / "lib"
    loading = 'importlib.import_module("Helper".lower())'
    if route == "read as text":
        read = '(Path(sys.path[0]) / "helper.py").read_text()'
        gain.replace("sim.py", loading, f'type(sys)("m"); exec({read}, vars(helper))')
    elif route == "a zip":
        gain.replace("sim.py", '"lib"', '"lib.zip"')
    elif route == "bytecode kept elsewhere":
        monkeypatch.setattr(sys, "pycache_prefix", str(gain.folder / "bytecode"))
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", sys.pycache_prefix)

    def simulate_with(offset):
        helper = library / "helper.py"
        if route == "a link":
            helper.unlink()
            helper.symlink_to(f"{offset}.py")
        helper.write_text(f"OFFSET = {offset}\n")
        os.utime(helper, (1e9, 1e9))
        shutil.make_archive(library, "zip", library)
        gain.run("simulate")
        return noise(gain)

    first = simulate_with(0.1)
    np.testing.assert_allclose(simulate_with(0.6), first + 0.5, atol=1e-5)


def test_a_published_file_that_the_config_reads_is_not_retired(gain):
    gain.run()
    overlay = {"overlay": {"before": "results/gain/chains/data/abc"}}
    chain = gain.one("chains/data/abc.txt").read_bytes()
    gain.edit(methods=["exact"], plots=overlay).run()
    assert gain.one("chains/data/abc.txt").read_bytes() == chain
    assert "Nothing to be done" in gain.run()


def test_the_command_merges_config_files_as_snakemake_does(gain):
    (gain.folder / "other.yaml").write_text("name: other")
    gain.replace("analysis.yaml", "name: gain", "")
    files = "--configfile", "other.yaml"  # before the project's own
    assert "results/other/simulations" in gain.cli("run", *files, "simulate", "-n")
    assert "shards      0 of" in gain.cli("status", *files)


def test_comments_layout_and_the_time_limit_cost_nothing(gain):
    gain.run()
    gain.replace("sim.py", "rng):\n", 'rng):\n    """Noisy."""\n\n    # Linear.\n')
    gain.replace("lib/helper.py", "OFFSET = 0.0", "OFFSET=(0.)  # none")
    gain.edit(simulator=gain.settings["simulator"] | {"time_limit": 9999})
    assert "Nothing to be done" in gain.run()


@pytest.mark.parametrize("kind", ["on the PATH", "in a script", "by Python", "by a function"])
def test_what_a_command_runs_counts(gain, monkeypatch, kind):
    program = gain.folder / "bin" / "nbody"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\n" + SHELL_SIMULATOR)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    (gain.folder / "run.sh").write_text('"$(dirname "$0")/bin/nbody" "$@"\n')
    (gain.folder / "run.py").write_text(PYTHON_COMMAND)
    (gain.folder / "wrap.py").write_text(
        "import subprocess\ndef f(theta, rng):\n"
        "    line = ['nbody', str(theta[0]), str(rng.integers(2**31))]\n"
        "    return list(map(float, subprocess.check_output(line).split()))\n"
    )
    start = {"in a script": "sh run.sh", "by Python": f"{sys.executable} run.py"}.get(kind, "nbody")
    as_command(gain, f"{start} {{a}} {{seed32}}")
    if kind == "by a function":
        gain.edit(simulator={"function": "wrap.py:f"})
    gain.run("simulate")
    first = noise(gain)
    gain.replace("bin/nbody", "# Four", "\n# All four").replace("lib/helper.py", "\n", " # none\n")
    assert "Nothing to be done" in gain.run("simulate")
    gain.replace("bin/nbody", "GAIN * a", "0.5 + a").replace("lib/helper.py", "0.0", "0.5")
    gain.run("simulate")
    np.testing.assert_allclose(noise(gain), first + 0.5, atol=1e-4)


def test_a_script_that_is_edited_and_restored_within_a_job_stops_it(gain):
    (gain.folder / "sim.sh").write_text("sleep 0.02; echo >> calls.txt\n" + SHELL_SIMULATOR)
    calls = gain.folder / "calls.txt"

    def wait_for_calls(more):
        start = calls.stat().st_size if calls.exists() else 0
        wait_for(
            lambda: (
                not snakemake.is_alive() or (calls.exists() and calls.stat().st_size > start + more)
            )
        )

    with as_command(gain, "sh sim.sh {a} {seed32}", 300).running(
        "simulate", succeeds=False
    ) as snakemake:
        wait_for_calls(30)
        gain.replace("sim.sh", "GAIN = 1", "GAIN = 9")
        wait_for_calls(5)
        gain.replace("sim.sh", "GAIN = 9", "GAIN = 1")
    assert "sim.sh was changed during this run" in gain.printed
    gain.run("simulate")
    assert np.abs(noise(gain)).max() < 0.5


def test_clean_keeps_the_published_set_and_all_that_is_the_users(gain):
    gain.run("simulate", "--config", "seed=7")
    seventh = gain.one("simulations/*")
    assert "No simulations are left behind" in gain.cli("clean")
    gain.cli("clean", "--all")
    assert cosmili.load(gain.results).simulations.x.shape == (3000, 4)
    gain.run("simulate")
    notes = [seventh / "notes.txt", gain.results / "simulations/mine/training/a.zarr/zarr.json"]
    for path in notes:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    assert "not a set that was left behind" in gain.cli("clean", "mine", succeeds=False)
    assert f"{seventh.name}  " in gain.cli("clean")
    gain.cli("clean", "--all")
    assert list(seventh.iterdir()) == notes[:1]
    assert notes[1].exists()
    assert cosmili.load(gain.results).simulations.x.shape == (3000, 4)


def test_only_files_that_are_as_cosmili_wrote_them_are_deleted(gain):
    gain.run()
    (gain.results / "plots" / "final").mkdir()
    mine = [
        gain.results / name for name in ("plots/final/triangle-paper.pdf", "chains/data/npe.txt")
    ]
    for path in mine:
        path.write_text("mine")
    table = gain.one("constraints.tex").read_text()
    gain.one("constraints.tex").write_text("polished")
    assert "is now constraints.edited-1.tex" in gain.run()
    assert gain.one("constraints.tex").read_text() == table
    gain.edit(methods=["exact"]).run()
    assert not (gain.results / "chains/data/abc.txt").exists()
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert gain.one("constraints.edited-1.tex").read_text() == "polished"


def test_the_earlier_results_load_after_a_network_is_edited_to_crash(gain):
    source = "from torch import nn\ndef build(shape):\n    return nn.Linear(shape[0], 2)\n"
    (gain.folder / "network.py").write_text(source)
    settings = {"compression": "network.py:build", "architecture": "gaussian", "max_epochs": 15}
    gain.edit(methods=["npe"], npe=settings).run("sample")
    chain = gain.one("chains/data/npe.txt").read_bytes()
    printed = gain.replace("network.py", "nn.Linear", "1 / 0 + nn.Linear").run(
        "sample", succeeds=False
    )
    assert "are still those of earlier settings" in printed
    assert gain.one("chains/data/npe.txt").read_bytes() == chain
    theta = cosmili.load(gain.results).sample([0.5] * 4)
    assert (theta.mean(), theta.std()) == pytest.approx((0.5, 0.05), abs=0.01)


def test_finished_rounds_are_kept_under_forceall_and_never_paired_with_another_proposal(costly):
    planned = costly.planned("--forceall")
    assert "conclude_bolfi" in planned
    assert not {rule for rule in planned if rule.startswith(("propose", "simulate"))}
    path = costly.one("rounds/bolfi/given/*-1.npz")
    assert "is finished" in costly.run("-f", path.relative_to(costly.folder), succeeds=False)
    proposal = dict(np.load(path))
    np.savez(path, **proposal | {"theta": proposal["theta"] + 0.01})
    printed = costly.edit(methods=["bolfi"], draws=500).run("sample", succeeds=False)
    assert "was not simulated from" in printed


def test_a_dry_run_changes_nothing(gain):
    def state():
        return {path: path.stat().st_ctime_ns for path in (gain.folder / "results").rglob("*")}

    gain.run()
    folder = gain.one("simulations/*/training")
    (folder / ".partial-0").mkdir()
    os.utime(next(gain.results.glob("simulations/*/trial/*.zarr/x/c/0/0")))
    before, shared = state(), {"count": [3000], "share": "gain"}
    assert "rule simulate_shard" not in gain.run(
        "-n", "--config", "name=b", f"simulations={shared}"
    )
    assert state() == before
    next(folder.glob("*.zarr/x/c/0/0")).write_bytes(b"damage")
    before = state()
    assert "rule simulate_shard" in gain.edit(methods=["abc"]).run("-n")
    assert state() == before


@pytest.fixture
def hours_old(gain):
    """As if its simulations had taken two hours."""
    gain.run("simulate")
    seal = gain.one("simulations/*/training/*.zarr/zarr.json")
    content = json.loads(seal.read_text())
    assert 0 < content["attributes"]["core_seconds"] < 60
    content["attributes"]["core_seconds"] = 7200
    seal.write_text(json.dumps(content))
    return gain


def test_an_edit_that_would_repeat_costly_simulations_stops_and_says_what_changed(hours_old):
    project, seals = hours_old, hours_old.seals()
    printed = project.run("--config", "seed=7", succeeds=False)
    assert "would repeat 2.0 hours" in printed
    assert "What changed: seed, from 0 to 7." in printed
    assert "on_edit=keep" not in printed
    assert "in the simulator alone" in project.run(
        "--config", "seed=7", "on_edit=keep", succeeds=False
    )
    printed = project.replace("lib/helper.py", "0.0", "0.2").run(succeeds=False)
    assert "What changed: the code in lib/helper.py." in printed
    assert project.seals() == seals
    # A trial of a hundredth of them is no reason to stop.
    assert "simulate_shard" in project.run("-n", "--config", "simulations={count: [30]}")
    project.run("--config", "on_edit=simulate")
    assert_finds(project, 0.8)
    assert seals.items() < project.seals().items()


def test_a_set_can_be_kept_through_one_edit_but_not_through_the_next(hours_old):
    project, seals = hours_old, hours_old.seals()
    project.replace("sim.py", "def log_likelihood", "UNUSED = 1\n\n\ndef log_likelihood")
    assert "on_edit=keep" in project.run(succeeds=False)
    project.run("--config", "on_edit=keep")
    assert_finds(project, 1.0)
    assert project.seals() == seals
    shutil.rmtree(project.folder / ".snakemake")
    assert "Nothing to be done" in project.run()
    assert "lib/helper.py" in project.replace("lib/helper.py", "0.0", "0.2").run(succeeds=False)


def test_of_several_earlier_simulators_the_user_says_which_to_keep(gain):
    gain.run("simulate")
    gain.replace("sim.py", "GAIN = 1.0", "GAIN = 2.0").run("simulate")
    second = noise(gain)
    gain.replace("sim.py", "GAIN = 2.0", "GAIN = 1 + 1.0")
    printed = gain.run("simulate", "--config", "on_edit=keep", succeeds=False)
    assert printed.count("on_edit=keep-") == 2
    choice = re.search(r"(on_edit=keep-\w+).*published", printed)[1]
    assert "simulate_shard" not in gain.run("simulate", "--config", choice)
    np.testing.assert_array_equal(noise(gain), second)
