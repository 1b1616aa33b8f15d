"""Keeps what a simulator prints, on each of thousands of rows, from burying a command's lines."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import TextIO

SHOWN_LINES = 10
STREAMS = (1, 2)


@contextmanager
def held_back() -> Iterator[TextIO]:
    """Gives the real standard output. Of all else that is printed, the end is shown afterwards."""
    saved = [os.dup(stream) for stream in STREAMS]
    with TemporaryFile("w+", errors="replace") as held, os.fdopen(os.dup(1), "w") as terminal:
        for stream in STREAMS:
            os.dup2(held.fileno(), stream)
        try:
            yield terminal
        finally:
            sys.stdout.flush()
            for stream, original in zip(STREAMS, saved, strict=True):
                os.dup2(original, stream)
                os.close(original)
            held.seek(0)
            last = deque(enumerate(held), SHOWN_LINES)
            if last and (skipped := last[0][0]):
                print(f"({skipped:,} earlier lines are left out)", file=sys.stderr)
            sys.stderr.writelines(line for _, line in last)
