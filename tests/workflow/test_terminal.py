"""What `cosmili run` prints."""

import re
from pathlib import Path

import pytest

NOISY = "import os, warnings\nwarnings.warn('deprecated'); os.system('echo chatter')\nGAIN = 1.0"


def test_a_run_prints_a_line_for_each_phase_and_then_the_table(gain):
    printed = gain.replace("sim.py", "GAIN = 1.0", NOISY).cli("run", "--cores", "2")
    progress, table = printed.split("\n\n", 1)
    ended = re.findall(r"^(\w+): +(\d+) of \2, done in \d:\d\d$", progress, re.M)
    assert sorted(dict(ended)) == ["Prepare", "Report", "Sample", "Simulate", "Test"]
    assert all(re.match(r"\w+: +\d+ of \d+", line) for line in progress.splitlines())
    assert table.split()[:3] == ["data", "abc", "exact"]
    assert table.endswith("See results/gain/report.html\n")
    logs = "".join(path.read_text() for path in gain.results.glob("logs/**/*.log"))
    assert "chatter" in logs
    assert "deprecated" in logs
    assert not list(gain.results.glob("logs/running/*"))
    assert gain.cli("run").startswith("Nothing to be done")


@pytest.mark.parametrize(
    ("fault", "flags", "message"),
    [
        ("import no_such_module", [], "no_such_module"),
        ("import no_such_module", ["--quiet", "all"], "no_such_module"),
        ("import os; os.kill(os.getppid(), 9); os._exit(0)", ["--quiet"], "without a message"),
    ],
)
def test_a_failure_is_one_message_with_its_log(gain, fault, flags, message):
    gain.replace("sim.py", "GAIN = 1.0", fault)
    printed = gain.cli("run", "simulate", "--cores", "2", *flags, succeeds=False)
    before, failure = printed.split("Error in write_observations: ")
    assert before in ([""] if flags else ["Prepare:    0 of 2, 1 failed\n"])
    assert message in failure
    (log,) = re.findall(r"^The log is (\S+)\n\Z", failure, re.M)
    assert Path(gain.folder, log).exists()
    assert "WorkflowError" not in printed


def test_snakemakes_own_errors_are_shown(gain):
    assert "no-such-target" in gain.cli("run", "no-such-target", succeeds=False)
