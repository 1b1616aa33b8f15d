"""Whether results can be written, asked before any are."""

import os
from pathlib import Path

from cosmili.core.errors import InputError


def check_writable(folder: Path) -> None:
    """Checks a folder and those in it or, if it is yet to be made, its nearest parent."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed. Move it away.")
    within = folder.glob("*/") if os.access(folder, os.R_OK) else ()
    for each in (nearest, *within):
        if not os.access(each, os.W_OK | os.X_OK):
            raise InputError(
                f"the folder {each} cannot be written to. Change its permissions, or copy the "
                "project to a folder of your own."
            )
