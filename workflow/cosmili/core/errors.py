"""The one exception that users are meant to see, and the hint that often goes with it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A fault in what the user gave. The message names the cause and the fix; no traceback."""


def suggestion(given: object, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name nearest to `given`, or else all of them."""
    by_lower = {name.lower(): name for name in valid}
    if nearest := difflib.get_close_matches(str(given).lower(), by_lower, n=1, cutoff=0.55):
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    return f"Choose from {', '.join(by_lower.values())}."


@contextmanager
def naming(key: str, *, always: bool = False) -> Iterator[None]:
    """Puts the config's key before the message of an InputError.

    One that names a parameter or the simulator is left as it is, unless `always`.
    """
    plain = () if always else ("parameters.", "simulator.")
    try:
        yield
    except InputError as error:
        named = str(error).startswith((*plain, f"{key}.", f"{key}:"))
        raise (error if named else InputError(f"{key}: {error}")) from None
