"""What `cosmili run` prints."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

# A test that was started in the background would otherwise ignore Ctrl-C.
MAIN = """import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
from cosmili.cli.main import main; main()"""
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
    assert "no-such-target. The targets are simulate" in gain.cli(
        "run", "no-such-target", succeeds=False
    )


def test_ctrl_c_is_no_failure(gain):
    gain.replace("sim.py", "GAIN = 1.0", "import os, time\nos.killpg(0, 2); time.sleep(60)")
    command = [sys.executable, "-c", MAIN, "run", "simulate", "--configfile", gain.config]
    done = subprocess.run(command, cwd=gain.folder, process_group=0, capture_output=True, text=True)
    assert done.returncode
    assert done.stderr == "Interrupted. What was finished is kept: run it again to go on.\n"


def test_the_check_shows_only_the_end_of_what_a_simulator_prints(gain):
    printed = gain.replace(
        "sim.py", "    return rng", "    print(*theta, sep='\\n')\n    return rng"
    )
    lines = printed.cli("check").splitlines()
    assert len(lines) < 30
    assert lines[-12] == "The config is ready to run."
