import signal
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from cosmili.pipeline.forking import WarmProcess


def run_code(code):
    """An action that any Python can unpickle."""
    return partial(exec, code, {})


NOTHING = run_code("")


@pytest.fixture
def warm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(WarmProcess.started({"GREETING": "hello"})) as process:
        yield process


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("import os; assert os.environ['GREETING'] == 'hello'", 0),
        ("raise SystemExit(3)", 3),
        ("1 / 0", 1),
        ("import os; os.kill(os.getpid(), 9)", -signal.SIGKILL),
    ],
)
def test_a_job_ends_as_a_program_would_and_the_next_still_runs(warm, code, status):
    assert warm.run(NOTHING, run_code(code)) == status
    assert warm.run(NOTHING, NOTHING) == 0


def test_jobs_inherit_what_was_prepared_but_nothing_from_each_other(warm):
    branch = warm.branch(run_code("import sys; sys.trunk = 1"))
    with closing(branch):
        job = run_code("import sys; assert sys.trunk == 1 and sys.own == 2; sys.trunk = 0")
        assert [branch.run(run_code("import sys; sys.own = 2"), job) for _ in range(2)] == [0, 0]
    assert warm.run(NOTHING, run_code("import sys; assert not hasattr(sys, 'own')")) == 0


def test_each_job_has_fresh_random_numbers_and_only_its_own_exit_functions(warm):
    prepare = "import atexit, os, numpy.random; atexit.register(os.mkdir, 'inherited')"
    job = """import atexit, numpy, tempfile
atexit.register(numpy.save, str(numpy.random.randint(2**62)), 0)
numpy.scratch = tempfile.TemporaryDirectory(dir='.')"""
    for _ in range(2):
        assert warm.run(run_code(prepare), run_code(job)) == 0
    assert [path.suffix for path in Path().iterdir()] == [".npy", ".npy"]


def test_a_worker_keeps_its_state_until_a_job_fails(warm):
    with closing(warm.branch(NOTHING)) as worker:
        assert worker.run_within(run_code("import sys; sys.compiled = True")) == 0
        assert worker.run_within(run_code("import sys; assert sys.compiled")) == 0
        assert worker.run_within(run_code("raise SystemExit(1)")) == 1
    assert warm.run(NOTHING, NOTHING) == 0
