import sys

import numpy as np
import pytest

from cosmili.core.errors import InputError
from cosmili.readers.files import DataFile
from cosmili.statistics.fields import Field
from projects import REPOSITORY, run

HALVES = np.repeat(np.eye(2), 8, axis=1)[:, :, None] * np.ones(16)
CHECKERED = np.indices((16, 16)).sum(axis=0) % 2


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("power", {"edges": [0.4, 0.5, 1]}, "no mode lies from k = 0.4 to 0.5"),
        ("power", {"edges": [100, 1000]}, "`side` is not given"),
        ("power", {"k_min": 4}, "no mode lies"),
        ("power", {"edges": [1, 2], "bins": 3}, "both set the bins"),
        ("power", {"multipoles": 2}, "needs a box"),
        ("power", {"mask": HALVES}, r"channels \[1, 2\] no pixel in common"),
        ("moments", {"mask": HALVES}, "no pixel in common"),
        ("moments", {"smoothing": 5}, "from 0.25 to 4"),
        ("moments", {"smoothing": 0.001}, "is in pixels"),
        ("moments", {"mask": np.ones((16, 8))}, "has the shape"),
        ("histogram", {"edges": [1, 1]}, "above the last"),
        ("histogram", {"edges": [0, 1], "sigma_edges": [0, 1]}, "both set the bins"),
        ("histogram", {"bins": 10**6}, "less than or equal to 200"),
        ("peaks", {"mask": CHECKERED}, "can be no peak"),
        ("wavelets", {"octaves": 5}, "at most 4"),
        ("wavelets", {"dimensions": 3}, "needs a map or a box"),
    ],
)
def test_settings_that_do_not_suit_are_refused(built_in, name, settings, message):
    with pytest.raises(ValueError, match=message):
        built_in(name, **settings).check((2, 16, 16))


def test_many_channels_are_crossed_only_on_request(built_in):
    shape = (300, 8, 8, 8)
    assert built_in("moments", smoothing=0).check(shape) == (4 * 300,)
    with pytest.raises(InputError, match="the limit is"):
        built_in("moments", cross=True).check(shape)


def test_wavelets_that_would_fill_the_memory_are_refused(built_in):
    with pytest.raises(InputError, match="4 GB"):
        built_in("wavelets").check((1024, 1024, 1024))


def test_a_mask_yet_to_be_downloaded_serves_to_check_but_not_to_build(built_in, tmp_path):
    mask = DataFile.model_construct(path=tmp_path / "mask.npy", sha256="", download="mask")
    statistic = built_in("peaks").model_copy(update={"mask": mask})
    assert statistic.check((16, 16)) == built_in("peaks").check((16, 16))
    with pytest.raises(InputError, match=r"mask\.npy"):
        statistic.build((16, 16))


@pytest.mark.parametrize(
    ("shape", "dimensions", "expected"),
    [
        ((), None, None),
        ((40, 32, 32), 2, Field(40, (32, 32))),
        ((32, 32, 40), 2, Field(40, (32, 32), channels_last=True)),
        ((40, 32, 32), None, Field(1, (40, 32, 32))),
        ((20, 8, 8, 8), None, Field(20, (8, 8, 8))),
    ],
)
def test_equal_sides_tell_space_from_channels(shape, dimensions, expected):
    assert Field.of(shape, dimensions) == expected


def test_checking_needs_no_jax():
    code = (
        "import sys; from cosmili.statistics import options\n"
        "for name in 'power moments histogram peaks wavelets'.split():\n"
        "    getattr(options, name.title() + 'Options')(name=name).check((3, 32, 32))\n"
        "assert 'jax' not in sys.modules"
    )
    run([sys.executable, "-c", code], REPOSITORY)
