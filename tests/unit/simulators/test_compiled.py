import jax
import jax.numpy as jnp
import numpy as np
import pytest

from cosmili.core import batched
from cosmili.simulators import compiled
from cosmili.storage.shards import rows_per_chunk


@pytest.fixture
def blocks(monkeypatch):
    """The number of rows of every block that is computed."""
    sizes, vmap = [], jax.vmap

    def counting_vmap(function):
        def counted(first, *others):
            jax.debug.callback(lambda: sizes.append(len(first)))
            return vmap(function)(first, *others)

        return counted

    monkeypatch.setattr(batched.jax, "vmap", counting_vmap)
    return sizes


@pytest.mark.parametrize("shape", [(128, 128, 128), (256, 256), (200, 200), (3, 100, 100)])
@pytest.mark.parametrize("block", [16, 1024])
def test_a_full_piece_of_fields_is_hardly_padded(shape, block, blocks):
    fields = batched.batched(lambda value: jnp.full(shape, value), block, gpu_block=block)
    values = np.arange(float(rows_per_chunk(shape)))
    assert np.array_equal(fields(values).reshape(len(values), -1)[:, -1], values)
    jax.effects_barrier()
    assert len(values) <= sum(blocks) <= 1.1 * len(values)


def test_a_large_array_on_the_way_limits_the_block(blocks, monkeypatch):
    monkeypatch.setattr(batched, "WORKING_VALUES", 3000)

    def summary(value):
        return jax.lax.fori_loop(0, 2, lambda _, v: jnp.sum(v * jnp.ones(1000)), value)

    assert batched.batched(summary, 16)(np.arange(7.0)) == pytest.approx(1e6 * np.arange(7))
    jax.effects_barrier()
    assert blocks == [3, 3, 3]


def test_a_large_array_that_all_rows_share_does_not(blocks, monkeypatch):
    monkeypatch.setattr(batched, "WORKING_VALUES", 100)
    batched.batched(lambda value: value * jnp.ones(1000).sum(), 16, gpu_block=16)(np.ones(2))
    jax.effects_barrier()
    assert blocks == [16]


def test_any_number_of_rows_is_traced_once_and_gives_the_same_rows():
    traces = []

    def draw(theta, key):
        traces.append(theta)
        return theta + jax.random.normal(key, (3,))

    simulator = compiled.CompiledSimulator(draw, block=4, gpu_block=4)
    theta, seeds = np.arange(33.0).reshape(11, 3), np.arange(11)
    whole = simulator.simulate(theta, seeds)
    for rows in slice(1), slice(3, 7), slice(2, 11):
        assert np.array_equal(simulator.simulate(theta[rows], seeds[rows]), whole[rows])
    assert len(traces) == 1


@pytest.mark.parametrize(
    ("backend", "flags", "options"),
    [
        ("gpu", "", {"xla_gpu_autotune_level": 0}),
        ("gpu", "--xla_gpu_autotune_level=4", {}),
        ("cpu", "", {}),
    ],
)
def test_autotuning_is_off_on_a_gpu_unless_it_is_asked_for(backend, flags, options, monkeypatch):
    monkeypatch.setattr(batched.jax, "default_backend", lambda: backend)
    monkeypatch.setenv("XLA_FLAGS", flags)
    assert batched._compiler_options() == options
