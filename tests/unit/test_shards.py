import json
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmili.core.errors import InputError
from cosmili.storage.atomic import published
from cosmili.storage.integrity import find_damage
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import new_shard

THETA, X = np.arange(20.0).reshape(10, 2), np.arange(60.0).reshape(10, 2, 3)
SEEDS = np.arange(10)


def write(path, theta, x):
    with new_shard(path, theta, np.arange(len(theta)), {}) as shard:
        shard.append(x[:1])
        shard.append(x[1:])
    return path


def test_shards_read_as_one_table_even_if_one_never_learned_the_shape(tmp_path):
    paths = [
        write(tmp_path / "a.zarr", THETA[:3], np.full((3, 1), np.nan)),
        write(tmp_path / "b.zarr", THETA[3:], X[3:]),
    ]
    simulations = SimulationSet(paths)
    assert (len(simulations), simulations.failed, simulations.x.shape) == (10, 3, X.shape)
    np.testing.assert_array_equal(simulations.pairs(2, 99)[0], THETA[2:])
    np.testing.assert_array_equal(simulations.first_valid(2)[1], X[3:5])


@pytest.mark.parametrize("damage", [b"", b"\0" * 484, None], ids=["cut", "zeroed", "deleted"])
def test_damage_is_never_read_as_data(tmp_path, damage):
    chunk = write(tmp_path / "a.zarr", THETA, X) / "x" / "c" / "0" / "0" / "0"
    chunk.unlink() if damage is None else chunk.write_bytes(damage)
    with pytest.raises(InputError, match="is damaged"):
        SimulationSet([tmp_path / "a.zarr"]).pairs(0, 10)


def test_an_interrupted_shard_leaves_nothing_and_a_duplicate_changes_nothing(tmp_path):
    with pytest.raises(RuntimeError, match="4 rows of data for 10"):
        write(tmp_path / "a.zarr", THETA, X[:4])
    assert not list(tmp_path.iterdir())
    write(tmp_path / "a.zarr", THETA, X)
    np.testing.assert_array_equal(SimulationSet([write(tmp_path / "a.zarr", THETA, -X)]).x, X)


def test_a_newer_format_is_refused(tmp_path):
    record = write(tmp_path / "a.zarr", THETA, X) / "zarr.json"
    group = json.loads(record.read_text())
    record.write_text(json.dumps(group | {"attributes": group["attributes"] | {"format": 99}}))
    with pytest.raises(InputError, match="newer cosmili"):
        SimulationSet([record.parent])


@pytest.mark.parametrize("name", ["zarr.json", "x/zarr.json", "theta/c/0/0", "seed/c/0"])
@pytest.mark.parametrize("change", [None, lambda b: b[:-1], lambda b: b[::-1]])
def test_damage_to_any_file_is_found_before_reading(tmp_path, name, change):
    shard = write(tmp_path / "a.zarr", THETA, X)
    assert find_damage(shard) is None
    time.sleep(0.02)  # longer than a tick of the file system's clock
    file = shard / name
    file.write_bytes(change(file.read_bytes())) if change else file.unlink()
    assert name in find_damage(shard)


def test_a_chunk_that_vanishes_under_an_open_shard_is_not_zeros(tmp_path):
    simulations = SimulationSet([write(tmp_path / "a.zarr", THETA, X)])
    (tmp_path / "a.zarr/x/c/0/0/0").unlink()
    with pytest.raises(InputError, match="is damaged"):
        simulations.pairs(0, 10)


def test_decay_that_leaves_no_date_is_found_by_the_reader_and_then_by_the_next_run(tmp_path):
    shard = write(tmp_path / "a.zarr", THETA, X)
    (shard / "x/c/0/0/0").write_bytes(b"\1" * 484)
    (shard / "zarr.json").touch()
    assert find_damage(shard) is None
    time.sleep(0.02)
    with pytest.raises(InputError, match="is damaged"):
        SimulationSet([shard]).pairs(0, 10)
    assert "checksum" in find_damage(shard)


@given(st.lists(st.integers(0, 10), max_size=5), st.integers(0, 9))
def test_any_pieces_give_the_same_shard_though_the_first_rows_raised(
    tmp_path_factory, cuts, raised
):
    path, x = tmp_path_factory.mktemp("shard") / "a.zarr", X.copy()
    x[:raised] = np.nan
    with (
        patch("cosmili.storage.shards.CHUNK_BYTES", 150),
        new_shard(path, THETA, SEEDS, {}) as shard,
    ):
        for piece in np.split(x, sorted(cuts)):
            shard.append(np.full((len(piece), 1), np.nan) if np.isnan(piece).all() else piece)
    np.testing.assert_array_equal(SimulationSet([path]).x, x)


def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(InputError, match="your quota is full"), published(tmp_path / "chain.txt"):
        Path("/dev/full").write_text("a row")
    with (
        patch("cosmili.storage.shards.free_bytes", lambda _: 200),
        pytest.raises(InputError, match="480"),
    ):
        write(tmp_path / "a.zarr", THETA, X)
    assert not list(tmp_path.iterdir())
