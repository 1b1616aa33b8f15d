"""Free space, and the message for a disk that is full."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cosmili.core.errors import InputError

NEARLY_FULL_BYTES = 2**20


def free_bytes(path: Path) -> int:
    return shutil.disk_usage(next(p for p in path.absolute().parents if p.exists())).free


def full_disk(path: Path, detail: str = "the disk or your quota is full") -> InputError:
    return InputError(
        f"{path} cannot be written: {detail}. Free some space, perhaps with `cosmili clean`, and "
        "run the same command again. All finished work is kept."
    )


@contextmanager
def explaining_full_disk(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # NumPy and safetensors report a short write without its cause.
        refused = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        if refused or free_bytes(path) < NEARLY_FULL_BYTES:
            raise full_disk(path) from None
        raise
