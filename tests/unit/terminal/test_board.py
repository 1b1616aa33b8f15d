import io
from pathlib import Path

import pytest
from rich.console import Console

from cosmili.core import progress
from cosmili.terminal.board import Board, Failure, Step
from cosmili.terminal.displays import Bars, Lines

BUNDLE = Path("bundle.done")
KILLED = Failure("train_bundle", "SLURM killed it.", ["bundle.log"])


def step(phase, name, job=None):
    return Step(phase, f"make_{name}", Path(name), Path(f"{name}.log"), job or Path(name))


@pytest.fixture
def board(tmp_path):
    shards = [step("Simulate", f"shard{i}") for i in range(4)]
    return Board(
        [*shards, step("Sample", "chain", BUNDLE), step("Test", "ranks", BUNDLE)], tmp_path
    )


def report(board, name, **entries):
    status = progress.Status()
    status.path = progress.status_file(board.statuses, Path(name))
    status.update(**{"share": 0.0} | entries)


def start(board, *jobs):
    for job in jobs:
        board.start(Path(job), "rule", Path("log"))


def test_the_time_left_counts_running_jobs_and_not_the_wait_in_a_queue(board):
    start(board, "shard0", "shard1")
    board.refresh(1000)
    phase = board.phases["Simulate"]
    assert (phase.seconds, phase.seconds_left) == (0, None)
    report(board, "shard1", share=0.5, state="half of the rows")
    board.finish(Path("shard0"))
    board.refresh(30)
    assert (phase.share, phase.state) == (1.5 / 4, "half of the rows")
    assert phase.seconds_left == pytest.approx(50)


def test_a_bundle_fails_with_the_message_and_log_of_the_step_that_failed(board):
    start(board, BUNDLE)
    report(board, "chain", share=1.0, notes=["Mind this."])
    report(board, "ranks", error="too few rows")
    board.fail(BUNDLE, KILLED)
    assert list(board.failures.values()) == [("make_ranks", "too few rows", ["ranks.log"])]
    assert list(board.notes) == ["Mind this."]


def test_a_retry_that_succeeds_leaves_no_failure(board):
    start(board, BUNDLE)
    board.fail(BUNDLE, KILLED)
    assert board.failures == {BUNDLE: KILLED}
    start(board, BUNDLE)
    board.finish(BUNDLE)
    assert not board.failures
    assert (board.phases["Test"].failed, board.phases["Test"].share) == (0, 1)


def test_plain_lines_tell_each_ending_once(board):
    lines = Lines(Console(file=(text := io.StringIO())))
    for job in ("shard0", "shard1", "shard2", "shard3", BUNDLE):
        start(board, job)
        lines.show(board.phases.values())
        board.fail(job, KILLED) if job == BUNDLE else board.finish(Path(job))
        lines.show(board.phases.values())
    assert text.getvalue().splitlines() == [
        "Simulate:   4 of 4, done in 0:00",
        "Sample:     0 of 1, 1 failed",
        "Test:       0 of 1, 1 failed",
    ]


def test_bars_keep_to_one_line_a_phase_and_take_no_text_for_markup(board):
    console = Console(file=io.StringIO(), force_terminal=True, width=80, record=True)
    start(board, "shard0")
    report(board, "shard0", share=0.4, state="[/bold] " + 100 * "x")
    board.refresh(10)
    (bars := Bars(console)).show(board.phases.values())
    first, *others = console.export_text().splitlines()
    bars.close()
    assert "about 1:30 left" in first
    assert "[/bold] xx" in first
    assert [line.split()[0] for line in others] == ["Sample", "Test"]
