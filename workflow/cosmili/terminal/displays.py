"""The phases of a run as bars on a terminal, or as plain lines in a file or a pipe."""

import time
from collections.abc import Iterable
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from cosmili.terminal.board import Phase

SECONDS_BETWEEN_LINES = 30.0
TITLE_WIDTH, BAR_WIDTH, WORDS_WIDTH = 10, 20, 44


class Silent:
    """For `--quiet`."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def show(self, phases: Iterable[Phase]) -> None:
        pass

    def say(self, text: str) -> None:
        self._console.print(Text(text), soft_wrap=True)

    def close(self) -> None:
        pass


class Lines(Silent):
    """A line when a phase ends or fails, and every half minute while it changes."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._latest: dict[str, tuple[float, object]] = {}

    def show(self, phases: Iterable[Phase]) -> None:
        now = time.monotonic()
        for phase in (each for each in phases if each.started or each.finished or each.failed):
            news = phase.finished, phase.failed, phase.state
            then, told = self._latest.setdefault(phase.title, (now, None))
            ended = phase.finished == phase.total or (phase.failed and not phase.started)
            if news != told and (ended or now - then >= SECONDS_BETWEEN_LINES):
                self._latest[phase.title] = now, news
                words = filter(None, [_count(phase), _time(phase), phase.state])
                self.say(f"{phase.title + ':':<{TITLE_WIDTH + 2}}{', '.join(words)}")


class Bars(Silent):
    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self._live = Live(console=console, auto_refresh=False, redirect_stdout=False)
        self._live.start()

    def show(self, phases: Iterable[Phase]) -> None:
        # Short of the full width, where the ^C that a terminal echoes would begin another line.
        width = self._console.width - 3
        fixed = (Column(no_wrap=True, justify=side) for side in ("left", "left", "right", "left"))
        state = Column(no_wrap=True, overflow="ellipsis", ratio=1, style="dim")
        table = Table.grid(*fixed, state, padding=(0, 2), expand=True)
        table.width, length = width, min(max(width - WORDS_WIDTH, 1), BAR_WIDTH)
        for phase in phases:
            bar = ProgressBar(1, phase.share, length, complete_style="blue")
            outcome = Text(_time(phase), "red" if phase.failed else "")
            table.add_row(phase.title, bar, _count(phase), outcome, Text(phase.state))
        self._live.update(table, refresh=True)

    def close(self) -> None:
        self._live.stop()


def _count(phase: Phase) -> str:
    return f"{phase.finished:,} of {phase.total:,}"


def _time(phase: Phase) -> str:
    if phase.failed:
        return f"{phase.failed:,} failed"
    if phase.finished == phase.total:
        return f"done in {_clock(phase.seconds)}"
    if not phase.running:
        return "waiting" if phase.started or phase.finished else ""
    left = phase.seconds_left
    return f"{_clock(phase.seconds)} so far" if left is None else f"about {_clock(left)} left"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:").removeprefix("0")
