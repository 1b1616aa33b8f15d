"""Turns Snakemake's log records into what the user sees. All the rest is in Snakemake's own log."""

import logging
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any

from rich.console import Console
from snakemake_interface_logger_plugins.common import LogEvent

from cosmili.core.progress import STATUS_VARIABLE
from cosmili.terminal.board import Board, Failure, Step
from cosmili.terminal.displays import Bars, Lines, Silent

SECONDS_BETWEEN_FRAMES = 0.5
CANCELLED = "on user request"  # Snakemake has no event for Ctrl-C, only these words
NO_MESSAGE = "it ended without a message, as a job does that crashes or runs out of memory."


class Watcher:
    def __init__(self, *, quiet: bool, colour: bool) -> None:
        self._console = Console(stderr=True, highlight=False, no_color=not colour or None)
        self._quiet, self._display = quiet, Silent(self._console)
        self._board: Board | None = None
        self._jobs: dict[int, Path] = {}  # their outputs, by Snakemake's numbers
        self._said: set[str] = set()
        self._errors: list[str] = []
        self._last_remark, self._closing_words, self._interrupted = "", "", False
        self._lock, self._closed, self._refreshed = Lock(), Event(), time.monotonic()

    def follow(self, steps: Sequence[Step], statuses: Path) -> None:
        """Call it before the first job starts. `statuses` is a folder for this run alone."""
        statuses.mkdir(parents=True, exist_ok=True)
        os.environ[STATUS_VARIABLE] = str(statuses.resolve())
        self._board, self._refreshed = Board(steps, statuses), time.monotonic()
        if steps and not self._quiet:
            self._display = (Bars if self._console.is_interactive else Lines)(self._console)
        Thread(target=self._keep_showing, daemon=True).start()

    def conclude(self, words: str) -> None:
        """They are printed last, below the phases and any failure."""
        self._closing_words = words

    def take(self, record: Any) -> None:
        with self._lock:
            event, board = getattr(record, "event", None), self._board
            if CANCELLED in record.getMessage():
                self._interrupted = True
            elif board and event is LogEvent.JOB_INFO and record.log:
                self._jobs[record.jobid] = job = Path((record.output or record.log)[0])
                board.start(job, record.rule_name, Path(record.log[0]))
            elif board and event is LogEvent.JOB_FINISHED and record.job_id in self._jobs:
                board.finish(self._jobs.pop(record.job_id))
            elif board and event is LogEvent.JOB_ERROR and record.jobid in self._jobs:
                failure = Failure(record.rule_name, record.rule_msg or NO_MESSAGE, record.log)
                board.fail(self._jobs.pop(record.jobid), failure)
            elif record.levelno >= logging.ERROR:
                self._errors.append(_in_plain_words(record))
            elif record.levelno >= logging.WARNING:
                if not (self._quiet or (board and board.failures)):  # those would be its echoes
                    self._say_once(record.getMessage().strip())
            elif record.levelno == logging.INFO:
                self._last_remark = record.getMessage().strip()

    def close(self) -> None:
        if self._closed.is_set():
            return
        self._closed.set()
        if not self._interrupted:  # or its jobs would be shown as failed
            self._show()
        self._display.close()
        if self._board:
            shutil.rmtree(self._board.statuses, ignore_errors=True)
        if self._interrupted:
            self._say_once("Interrupted. What was finished is kept: run it again to go on.")
        elif self._board and self._board.failures:
            # Snakemake's own errors would only repeat that they failed.
            self._say_once(_describe(list(self._board.failures.values())))
        elif self._errors:
            self._say_once(self._errors[0])
        elif not (self._board or self._quiet):  # such as that nothing is to be done
            self._say_once(self._last_remark)
        if self._closing_words:
            print(f"\n{self._closing_words}")

    def _keep_showing(self) -> None:
        while not (self._closed.wait(SECONDS_BETWEEN_FRAMES) or self._interrupted):
            self._show()

    def _show(self) -> None:
        with self._lock:
            if board := self._board:
                board.refresh((now := time.monotonic()) - self._refreshed)
                self._refreshed = now
                for note in board.notes:
                    self._say_once(note)
                self._display.show(board.phases.values())

    def _say_once(self, text: str) -> None:
        if text and text not in self._said:
            self._said.add(text)
            self._display.say(text)


def _in_plain_words(record: Any) -> str:
    text = record.getMessage().strip()
    match getattr(record, "exception", None):
        case "LockException":
            return (
                "Error: another run in this folder is making the same files. Wait for it to end. "
                "If it was killed on another machine, use `cosmili run --unlock`."
            )
        case "MissingRuleException":
            return (
                f"Error: {text.splitlines()[1].partition(' (')[0]}. The targets are simulate, "
                "train, sample, diagnose, report and plan."
            )
    return text


def _describe(failures: Sequence[Failure]) -> str:
    (rule, message, logs), others = failures[0], len(failures) - 1
    lines = [f"Error in {rule}: {message}", f"The log is {' and '.join(logs)}"]
    if others:
        lines.append(f"{others:,} more {'jobs have' if others > 1 else 'job has'} failed too.")
    return "\n".join(lines)
