"""Named parts as one array of rows, in memory and in shards."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmili.core.errors import InputError
from cosmili.core.parts import Layout
from cosmili.storage.selections import Selection
from cosmili.storage.sets import SimulationSet
from cosmili.storage.shards import new_shard

SHAPES = st.dictionaries(
    st.text("abcx", min_size=1, max_size=2),
    st.lists(st.integers(1, 4), min_size=1, max_size=3).map(tuple),
    min_size=1,
    max_size=4,
)
PARTS = {"map": np.arange(36.0).reshape(6, 2, 3), "counts": -np.arange(12.0).reshape(6, 2)}


@given(SHAPES)
def test_splitting_undoes_joining_in_any_order_of_the_parts(shapes):
    rng = np.random.default_rng(0)
    parts = {name: rng.random((3, *shape)) for name, shape in shapes.items()}
    layout, reverse = Layout.of(parts), dict(reversed(parts.items()))
    x = layout.join(parts)
    np.testing.assert_array_equal(Layout.of(reverse).join(reverse), x)
    for name, part in layout.split(x).items():
        np.testing.assert_array_equal(part, parts[name])
    assert layout.split(x[0]).keys() == shapes.keys()


def stored(path, x, layout=None):
    seeds = np.arange(len(x), dtype=np.uint64) + np.uint64(2**63)
    with new_shard(path, np.zeros((len(x), 1)), seeds, {}) as shard:
        shard.append(x, layout)
    return path


def test_a_shard_in_which_every_row_raised_takes_the_parts_of_the_others(tmp_path):
    layout = Layout.of(PARTS)
    failed = stored(tmp_path / "failed.zarr", np.full((2, 1), np.nan))
    found = SimulationSet([failed, stored(tmp_path / "whole.zarr", layout.join(PARTS), layout)])
    assert found.layout == layout
    np.testing.assert_array_equal(found.parts["map"][2:], PARTS["map"])
    assert np.isnan(found.parts["counts"][:2]).all()


def test_a_selection_joins_chosen_parts_to_a_statistic_in_its_own_shard(tmp_path):
    layout = Layout.of(PARTS)
    raw = stored(tmp_path / "raw.zarr", layout.join(PARTS), layout)
    sums = {"sums": stored(tmp_path / "sums.zarr", PARTS["map"].sum(axis=2))}
    found = SimulationSet([Selection(raw, sums, dropped=["map"])])
    np.testing.assert_array_equal(found.x, np.hstack([PARTS["counts"], PARTS["map"].sum(axis=2)]))
    np.testing.assert_array_equal(SimulationSet([Selection(raw, sums, ["map"])]).x, PARTS["map"])
    with pytest.raises(InputError, match=r"no part 'maps'. Did you mean 'map'"):
        SimulationSet([Selection(raw, sums, ["maps"])])


def test_a_map_is_made_again_from_all_the_bits_of_its_seed(tmp_path):
    layout = Layout({"map texture": (1,)}, {"map": (1,)})
    path = stored(tmp_path / "textures.zarr", np.ones((3, 1)), layout)
    found = SimulationSet([Selection(path, remake=lambda _, seeds: seeds[:, None] % np.uint64(8))])
    assert (found.remade, found.x.tolist()) == (["map"], [[0], [1], [2]])
