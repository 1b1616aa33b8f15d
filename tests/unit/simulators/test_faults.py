"""Simulators that break their contract are stopped or made right, and odd but valid ones run."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.problem.data import DataPlan
from cosmili.problem.observations import Observation
from cosmili.problem.observer import Observer
from cosmili.problem.prior_section import PriorSection
from cosmili.simulators.own.command_options import CommandOptions
from cosmili.simulators.own.function_options import FunctionOptions
from cosmili.simulators.own.habits import Habits
from cosmili.simulators.own.trial.bench import Bench
from cosmili.simulators.own.trial.contract import check_contract
from cosmili.simulators.probe import Probe

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
NAMES = ["a", "b"]
THETA, SEEDS = np.linspace(0, 1, 80).reshape(40, 2), np.arange(40, dtype=np.uint64) << np.uint64(40)
NOISE = "sqrt(-2 * log(1 - rand())) * cos(6.2831853 * rand())"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return folder


def function(body, form="row", above="", **options):
    library = {"jax": "import jax", "torch": "import torch"}.get(form, "")
    head = f"import os, random, time\nimport numpy as np\n{library}\n{above}\ndef f(theta, rng):\n"
    Path("sim.py").write_text(head + textwrap.indent(body, "    "))
    return FunctionOptions.model_validate({"function": "sim.py:f", "form": form} | options)


def command(script, arguments="{a} {seed32}"):
    Path("run.sh").write_text(script)
    return CommandOptions.model_validate({"command": f"sh run.sh {arguments}"})


def awk(body, arguments="{a} {seed32}"):
    return command(f"awk -v a=$1 -v s=$2 'BEGIN {{ {body} }}'", arguments)


def trial(options, *, rows_overlap=True):
    section = PriorSection.model_validate({"parameters": {n: {"uniform": [0, 1]} for n in NAMES}})
    bench = Bench(
        options, Probe.whole(options, NAMES).inputs, section.build(), np.random.default_rng(3)
    )
    return *check_contract(bench, rows_overlap=rows_overlap), bench.rows_run


SAME_SEED, BEFORE = r"sim.py, line \d+ uses the same seed", "depends on the rows that ran before"
OWN = "G = np.random.default_rng(42)"
FAULTS = {
    "global seed": (SAME_SEED, "np.random.seed(0)\nreturn theta + np.random.randn(2)"),
    "counts": (SAME_SEED, "np.random.seed(0)\nreturn np.random.poisson(3 * theta)"),
    "python's": (SAME_SEED, "random.seed(1)\nreturn theta + random.random()"),
    "one of two terms": (
        SAME_SEED,
        "return np.random.default_rng(SEED).normal(theta) + rng.normal(size=2)",
        *("row", "SEED = 5"),
    ),
    "seeded by theta": (
        "other seeds give the very same",
        "np.random.seed(int(1e6 * theta[0]))\nreturn theta + np.random.randn(2)",
    ),
    "own generator": (BEFORE, "return G.normal(theta)", "row", OWN),
    "own, in part": (BEFORE, "return G.normal(theta) + rng.normal()", "batched", OWN),
    "one draw for a block": ("rows of one call", "return theta + rng.normal(size=2)", "batched"),
    "one of two draws for a block": (
        "other rows of its batch",
        *("return rng.normal(theta, 0.1) + rng.normal(0, 0.2)", "batched"),
    ),
    "a mean over the block": (
        "other rows of its batch",
        *("x = rng.normal(theta, 0.01)\nreturn x - x.mean()", "batched"),
    ),
    "process id": (
        "each process gives other data",
        "return np.random.default_rng(os.getpid()).normal(theta)",
    ),
    "stale output": (
        "very same data for all parameters",
        "os.path.exists('x.npy') or np.save('x', rng.normal(theta))\nreturn np.load('x.npy')",
    ),
    "torch's seed": (SAME_SEED, "torch.manual_seed(0)\nreturn torch.normal(theta, 1)", "torch"),
    "torch's own": (
        BEFORE,
        "return torch.normal(theta, 1, generator=G)",
        *("torch", "G = torch.Generator().manual_seed(1)"),
    ),
    "fixed key": (
        SAME_SEED,
        "return theta + jax.random.normal(KEY, (2,)) + jax.random.normal(rng)",
        *("jax", "KEY = jax.random.key(0)"),
    ),
    "numpy in jax": ("repeats between rows", "return theta + np.random.randn(2)", "jax"),
    "changed array": (BEFORE, "S[:] += theta\nreturn rng.normal(S)", "row", "S = np.zeros(2)"),
    "rounded": ("single precision", "return np.float32(2459000 + rng.normal(theta, 0.01))"),
    "moving mask": ("fixed mask", "return np.ma.masked_less(rng.normal(size=50), 0)"),
}
VALID = {
    "plain": ("return rng.normal(theta)",),
    "global generator": ("return np.random.normal(theta)", "row", "np.random.seed(0)"),
    "idle seed": ("np.random.seed(0)\nreturn rng.normal(theta)",),
    "seeded from rng": ("s = rng.integers(2**31)\nnp.random.seed(s)\nreturn np.random.rand(2)",),
    "fallback": ("rng = rng or np.random.default_rng(0)\nreturn rng.normal(theta)",),
    "deterministic": ("return [*(A @ theta), 1.0]", "row", f"{OWN}\nA = G.normal(size=(3, 2))"),
    "constants": ("return [rng.normal(theta[0]), theta[1], 7.0]",),
    "coin": ("return rng.random() < 0.1 * theta[0]",),
    "counts": ("return rng.poisson(theta) / 7", "batched"),
    "clock": ("np.random.seed(time.time_ns() % 2**32)\nreturn np.random.normal(theta)",),
    "milliseconds": ("return np.random.default_rng(int(1e3 * time.time())).normal(theta)",),
    "heavy tails": ("return theta[:, :1] + rng.standard_cauchy((len(theta), 500))", "batched"),
    "sparse counts": ("return rng.poisson(0.05 * theta[:, :1], (len(theta), 500))", "batched"),
    "clock and counts": ("return np.random.default_rng().poisson(theta[0])",),
    "often failing": ("assert theta[0] > 0.6\nreturn rng.normal(theta)",),
    "a log": ("print(theta, file=open('log.txt', 'a'))\nreturn rng.normal(theta)",),
    "jax": ("a, b = jax.random.split(rng)\nreturn theta + jax.random.normal(a, (2,))", "jax"),
    "torch": ("return theta + torch.randn_like(theta)", "torch"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_function_is_stopped_with_the_cause(fault):
    message, *source = FAULTS[fault]
    with pytest.raises(InputError, match=message):
        trial(function(*source))


@pytest.mark.parametrize("kind", VALID)
def test_a_valid_function_runs(kind):
    habits, _, rows = trial(function(*VALID[kind]))
    assert not habits.scratch
    assert rows <= (8 if kind == "plain" else 60 if len(VALID[kind]) == 1 else 300)


def test_fixed_noise_can_be_meant():
    trial(function(*FAULTS["one of two terms"][1:], fixed_noise=True))


@pytest.mark.parametrize(
    ("body", "arguments", "message"),
    [
        ("print a + rand()", "{a} {seed32}", "very same data|one row after another"),
        ("srand(1); print a + rand()", "{a}", "run.sh, line 1 uses the same seed"),
        ("srand(); print a + rand()", "{a}", "a clock seeds it in whole seconds"),
        ("srand(s); x = rand(); srand(4); print a + x, a + rand()", "{a} {seed32}", "same seed"),
    ],
)
def test_a_command_with_frozen_noise_is_stopped(body, arguments, message):
    with pytest.raises(InputError, match=message):
        trial(awk(body, arguments))


def test_valid_commands_run():
    assert trial(awk(f"srand(s); print a + {NOISE}, 1"))[1:] == ([], 11)
    trial(awk("srand(s); print (rand() < a)"))
    assert "showed no noise" in trial(awk("print 2 * a, 1", "{a}"))[1][0]
    assert "cannot be repeated" in trial(command("echo $1 0.$(date +%N)", "{a}"))[1][0]


@pytest.mark.parametrize("kind", ["command", "function", "removed"])
def test_rows_with_a_scratch_file_get_private_folders(folder, kind):
    (folder / "work").mkdir()
    (folder / "work/in").write_text("left from a test by hand")
    (folder.parent / "gain").write_text("2")
    if kind == "function":
        options = function(
            "np.savetxt('work/in', theta[:1]); time.sleep(0.01)\n"
            "open(f'work/{rng.integers(2**60)}.out', 'w').close()\n"
            "return np.loadtxt('work/in'), np.loadtxt('../gain') + 1e-9 * rng.random()"
        )
    else:
        name, end = ("work/in", "") if kind == "command" else ("in", "; rm in")
        script = f"echo $1 > {name}; sleep 0.01; touch work/$1.out; cat {name} ../gain{end}"
        options = command(script, "{a}")
    habits, *_ = trial(options)
    before = len(list(folder.glob("work/*.out")))
    x = options.adapted(habits).build(NAMES).simulate(THETA, SEEDS)
    np.testing.assert_allclose(x, np.column_stack([THETA[:, 0], np.full(40, 2)]), atol=1e-8)
    assert len(list(folder.glob("work/*.out"))) == before + 40


@pytest.mark.parametrize("kind", ["command", "function", "beside the code"])
def test_a_scratch_file_by_its_absolute_path_stops_rows_that_run_at_once(tmp_path, kind):
    path = f"'{tmp_path}/in'" if kind != "beside the code" else "os.path.dirname(__file__) + '/in'"
    options = function(f"np.savetxt(p := {path}, theta)\nreturn rng.normal(np.loadtxt(p))")
    if kind == "command":
        options = command(f"echo $1 > {path}; sleep 0.05; cat {path}", "{a}")
    with pytest.raises(InputError, match=r"disturb one another: each writes to .*/in\."):
        trial(options)
    trial(options, rows_overlap=False)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        ("raise MemoryError", "out of memory"),
        ("np.empty(2**57)", "out of memory"),
        ("raise RuntimeError('CUDA error: an illegal memory access')", "GPU"),
        ("raise RuntimeError('RESOURCE_EXHAUSTED: while allocating')", "out of memory"),
        ("raise ValueError('no model') from OSError(28, 'full')", "disk space"),
        ("echo std::bad_alloc >&2; exit 134", "out of memory"),
        ("echo 'CUDA out of memory.' >&2; exit 1", "GPU"),
        ("echo 'x: No space left on device' >&2; echo 1", "disk space"),
    ],
)
def test_an_error_of_the_machine_fails_the_job(error, message):
    options = command(error) if error.startswith("echo") else function(error)
    with pytest.raises(InputError, match=message):
        options.build(NAMES).simulate(THETA[:2], SEEDS[:2])


def test_a_likelihood_that_raises_anywhere_stops_with_its_traceback():
    above = "def like(theta, x):\n    return -1 / int(theta[0] < 0.9)"
    simulator = function("return theta", above=above, log_likelihood="sim.py:like").build(NAMES)
    with pytest.raises(InputError, match=r"(?s)at theta = \[0\.91.*in like.*ZeroDivisionError"):
        simulator.log_likelihood(THETA, THETA)


def test_torch_gets_double_precision_unless_it_cannot_take_it():
    tiny = 1e-46 * (1 + THETA)
    x = function("return theta.sqrt()", "torch").build(NAMES).simulate(tiny, SEEDS)
    np.testing.assert_allclose(x, np.sqrt(tiny), rtol=1e-14)
    single = function("return theta @ torch.eye(2)", "torch").build(NAMES)
    np.testing.assert_allclose(single.simulate(THETA, SEEDS), THETA, rtol=1e-6)
    with pytest.raises(InputError, match="cannot hold parameter 1"):
        single.simulate(tiny, SEEDS)


@pytest.mark.parametrize(
    "source",
    [
        ("return np.ma.array([*theta, 99.0], mask=[0, 0, 1])",),
        ("return np.float32([*theta, -1.6375e30])",),
        ("return jax.numpy.append(theta, -1.6375e30)", "jax"),
    ],
)
def test_a_fixed_mask_is_left_out_of_simulations_and_data(source, folder):
    options = function(*source)
    trial(options)[0].write(folder / "habits.json")
    options = options.adapted(Habits.read(folder / "habits.json"))
    x = options.build(NAMES).simulate(THETA, SEEDS)
    np.testing.assert_allclose(x, np.column_stack([THETA, np.zeros(40)]), rtol=1e-6)
    observer = Observer.of(DataPlan({}, None, None, 0), Layout.whole([3]), options)
    for values in ([1, 2, 5], [1, 2, np.nan], [1, 2, -1.6375e30], [1, 2]):
        assert observer.read(Observation(values=values))["x"].tolist() == [1, 2, 0]
    with pytest.raises(InputError, match="value 1 is masked"):
        observer.read(Observation(values=[-1.6375e30, 2, 0]))


@pytest.mark.parametrize("kind", ["function", "command"])
def test_workers_and_what_they_start_end_with_a_killed_job(folder, kind):
    # A job enlists a command with its reaper just after starting it, so the kill waits a second.
    script = "sleep 100 & echo $PPID $$ $! > pids.tmp; sleep 1; mv pids.tmp pids; wait"
    options = command(script) if kind == "command" else function(f"os.system({script!r})")
    job = subprocess.Popen(
        [
            *(sys.executable, "-c"),
            f"import numpy as np, {type(options).__module__} as own\n"
            f"options = own.{type(options).__name__}.model_validate({options.shown()})\n"
            "options.build(['a']).simulate(np.ones((1, 1)), np.ones(1, 'u8'))",
        ],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    while not (folder / "pids").exists():
        assert job.poll() is None
        time.sleep(0.05)
    family = [psutil.Process(int(pid)) for pid in (folder / "pids").read_text().split()]
    job.kill()
    job.wait()
    left = psutil.wait_procs(family, timeout=3)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)


@pytest.mark.parametrize("name", ["models.gain.sim:f", "models/gain/sim.py:f", "flat.py:f"])
def test_code_in_packages_and_beside_a_glob_py_runs(folder, name):
    (folder / "models/gain").mkdir(parents=True)
    files = {
        "models/__init__.py": "",
        "models/units.py": "G = 3",
        "models/gain/sim.py": "from ..units import G\ndef f(theta, rng): return G * theta",
        "glob.py": "G = 3",
        "fractions.py": "raise SystemExit('not for libraries')",
        "flat.py": "import glob, statistics\nfrom .models import units\n"
        "def f(theta, rng): return glob.G * theta + len(glob.glob('none'))",
    }
    for file, text in files.items():
        (folder / file).write_text(text)
    options = FunctionOptions.model_validate({"function": name})
    assert "units.py" in [file.path.name for file in options.function.imports]
    np.testing.assert_array_equal(options.build(NAMES).simulate(THETA, SEEDS), 3 * THETA)
