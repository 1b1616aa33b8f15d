import os
import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from cosmili.core.errors import InputError
from cosmili.simulators.own import starting
from cosmili.simulators.own.command_options import CommandOptions
from cosmili.simulators.own.function_options import FunctionOptions

THETA = np.arange(600.0).reshape(300, 2)
SEEDS = np.arange(2**63, 2**63 + 300, dtype=np.uint64)
FORMS = {
    "row": "def f(theta, rng): return theta + rng.normal(size=2)",
    "legacy": "import numpy\ndef f(theta, rng): return list(theta + numpy.random.randn(2))",
    "batched": "def f(theta, rng): return theta + rng.normal(size=theta.shape)",
    "jax": "import jax\ndef f(theta, key): return theta + jax.random.normal(key, (2,))",
    "torch": "import torch\ndef f(theta, rng): return torch.normal(theta, 1, generator=rng)",
}
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


def build(folder, source, kind=FunctionOptions, **options):
    (folder / "sim.py").write_text(source)
    options |= {"function": "sim.py:f"} if kind is FunctionOptions else {}
    return kind.model_validate(options, context={"folder": folder}).build(["a", "b"])


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_independent_noise_that_the_seeds_repeat(tmp_path, form):
    simulator = build(tmp_path, FORMS[form], form=form.replace("legacy", "row"))
    x = simulator.simulate(THETA, SEEDS)
    assert (x - THETA).std() == pytest.approx(1, abs=0.1)
    assert len(np.unique(x - THETA, axis=0)) == 300
    np.testing.assert_array_equal(simulator.simulate(THETA[256:], SEEDS[256:]), x[256:])


def test_rows_that_raise_crash_or_hang_are_recorded_and_the_rest_go_on(tmp_path):
    source = """
import os, time
def f(theta, rng):
    if theta[0] == 2: raise ValueError("no growth")
    if theta[0] == 20: os._exit(3)
    if theta[0] == 40: time.sleep(60)
    return float("nan") if theta[0] == 60 else [theta, theta]
"""
    simulator = build(tmp_path, source, time_limit=1)
    simulator.simulate(THETA[100:], SEEDS[100:])  # so that the next rows travel together
    x = simulator.simulate(THETA[:50], SEEDS[:50])
    assert np.flatnonzero(np.isnan(x[:, 0, 0])).tolist() == [1, 10, 20, 30]
    np.testing.assert_array_equal(x[31:, 1], THETA[31:50])
    assert simulator.errors[1].endswith("ValueError: no growth")
    assert "exit status 3" in simulator.errors[10]
    assert "time_limit" in simulator.errors[20]


def test_off_linux_workers_are_spawned_and_give_the_same_rows(tmp_path, monkeypatch):
    source = """
import os
def f(theta, rng):
    if theta[0] == 2: os._exit(3)
    return {"noisy": theta + rng.normal(size=2), "copied": [hasattr(os, "mark")]}
"""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(os, "mark", True, raising=False)
    monkeypatch.setitem(sys.modules, "__main__", script := ModuleType("__main__"))
    script.__file__ = str(tmp_path / "script.py")
    (tmp_path / "script.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    rows = {}
    for platform in "linux", "darwin":
        monkeypatch.setattr(
            starting, "sys", SimpleNamespace(platform=platform, modules=sys.modules)
        )
        simulator = build(tmp_path, source)
        x = simulator.simulate(THETA[:4], SEEDS[:4])
        rows[platform] = simulator.layout.split(x)
        assert "exit status 3" in simulator.errors[1]
    np.testing.assert_array_equal(rows["darwin"]["noisy"], rows["linux"]["noisy"])
    assert [each["copied"][3, 0] for each in rows.values()] == [1, 0]
    assert not (tmp_path / "ran").exists()


def test_rows_use_all_the_cores(tmp_path):
    source = "import os, time\ndef f(theta, rng): return time.sleep(0.05) or os.getpid()"
    assert len(np.unique(build(tmp_path, source).simulate(THETA[:12], SEEDS[:12]))) == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("g = 1", "does not define 'f'"),
        ("def f(theta, rng): return [1.0] * (2 + int(theta[0]))", "same shape"),
    ],
)
def test_faults_of_the_whole_simulator_stop_it(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path, source).simulate(THETA[:3], SEEDS[:3])


def test_a_command_gets_exact_values_as_arguments_and_no_shell(tmp_path):
    source = """
import sys, time
_, text, a, b, seed, source, target = sys.argv
assert text == "$HOME; *"
if a == "2.0": sys.exit("bad " + a)
if a == "4.0": time.sleep(60)
print(a, b, int(seed) % 1000, open(source).read().split()[-1], file=open(target[6:], "w"))
"""
    command = [
        sys.executable,
        "-S",
        "sim.py",
        "$HOME; *",
        "{theta}",
        "{seed}",
        "{input}",
        "--out={output}",
    ]
    simulator = build(tmp_path, source, CommandOptions, command=command, time_limit=2)
    x = simulator.simulate(np.array([[0.1 + 0.2, 2e-9], [2, 0], [4, 0]]), SEEDS[:3])
    assert x[0].tolist() == [0.1 + 0.2, 2e-9, 2**63 % 1000, 2e-9]
    assert simulator.errors[1] == "bad 2.0\n\nit ended with exit status 1"
    assert "time_limit" in simulator.errors[2]
