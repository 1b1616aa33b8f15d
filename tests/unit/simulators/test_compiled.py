from itertools import islice

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from cosmili.core import batched
from cosmili.core.shard_blocks import ShardBlocks
from cosmili.simulators import compiled
from cosmili.simulators.measured import MeasuredSimulator
from cosmili.statistics.recipe import Recipe
from cosmili.storage import shards
from cosmili.storage.shards import rows_per_chunk
from cosmili.tasks import checkpoints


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
    fields = batched.batched(lambda value: jnp.full(shape, value), block)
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
    batched.batched(lambda value: value * jnp.ones(1000).sum(), 16)(np.ones(2))
    jax.effects_barrier()
    assert blocks == [16]


def test_any_number_of_rows_is_traced_once_and_gives_the_same_rows():
    traces = []

    def draw(theta, key):
        traces.append(theta)
        return theta + jax.random.normal(key, (3,))

    simulator = compiled.CompiledSimulator(draw, block=4)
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


@pytest.fixture
def gpu(monkeypatch):
    """The rows of every block that a faked GPU is given. It compiles nothing, and is quick."""
    sizes, jit = [], jax.jit

    class Uncompiled:
        """For `echo`, whose values all equal the row's first parameter."""

        def __init__(self, function, compiler_options):
            self.trace, self._function, self._shape = jit(function).trace, function, None

        def __call__(self, *arrays):
            self._shape = self._shape or jax.eval_shape(self._function, *arrays).shape[1:]
            sizes.append(len(arrays[0]))
            return np.broadcast_to(arrays[0][:, :1], (sizes[-1], *self._shape))

    monkeypatch.setattr(batched.jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(batched.jax, "jit", Uncompiled)
    # Pieces 512 times smaller than the real ones, so that 4,096 values stand for a 128³ field.
    monkeypatch.setattr(batched, "CALL_VALUES", 2**12)
    monkeypatch.setattr(shards, "CHUNK_BYTES", 2**15)
    monkeypatch.setattr(checkpoints, "SECONDS_WORTH_SAVING", np.inf)
    return sizes


def echo(values, working=1):
    def draw(theta, key):
        return jnp.full(values, jnp.max(theta[0] + jnp.zeros(working)))

    return compiled.CompiledSimulator(draw, block=16)


def shard_of(simulator, rows, folder):
    theta, seeds = np.arange(float(rows))[:, None], np.arange(rows, dtype=np.uint64)
    return checkpoints.simulate_with_checkpoints(lambda: simulator, theta, seeds, 1, folder)


@pytest.mark.parametrize("values", [1, 20, 78, 128, 700, 5000])
@pytest.mark.parametrize("measured", [False, True])
def test_a_shard_on_a_gpu_is_hardly_padded(values, measured, gpu, tmp_path, monkeypatch):
    plain = echo(values)
    for rows in (1, 2, 17, 36, 37, 100, 577, 1000, 2305, *[10_000, 36_865] * (values < 78)):
        used = set()
        for threads in 1, 3:
            monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
            gpu.clear()
            simulator = MeasuredSimulator(plain, Recipe()) if measured else plain
            x = np.concatenate([piece.x for piece in shard_of(simulator, rows, tmp_path)])
            assert np.array_equal(x[:, -1], np.arange(rows))
            assert sum(gpu) - rows < 0.1 * sum(gpu)
            used |= set(gpu)
        (block,) = used
        assert block > min(rows / 36, rows_per_chunk([values]) / 2)


def test_a_resumed_shard_keeps_its_block(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_WORTH_SAVING", 0)
    done = sum(len(piece.x) for piece in islice(shard_of(echo(1), 5000, tmp_path), 3))
    before = sum(gpu)
    assert sum(len(piece.x) for piece in shard_of(echo(1), 5000, tmp_path)) == 5000
    assert set(gpu) == {256}
    assert sum(gpu) - before < 5000 - done + 2 * 256


@pytest.mark.parametrize(("gigabytes", "block"), [(0.01, 1), (16, 32), (80, 256), (10**4, 2048)])
def test_a_block_grows_with_the_memory_of_the_gpu(gigabytes, block, gpu, monkeypatch):
    monkeypatch.setattr(batched, "device_memory", lambda: gigabytes * 2**30)
    with jax.enable_x64(), ShardBlocks(10**6).simulating():
        echo(2, working=9 * 10**6).simulate(np.ones((1, 1)), np.ones(1))  # 72 MB a row
    assert gpu == [block]


def test_a_block_on_a_cpu_is_the_same_in_any_shard(blocks):
    with ShardBlocks(10**6).simulating():
        echo(1).simulate(np.ones((1, 1)), np.ones(1))
    jax.effects_barrier()
    assert blocks == [16]


def test_the_memory_of_a_row_is_that_of_the_arrays_in_use_at_once():
    def chain(value):
        first = value + jnp.zeros(1000, "float32")
        second = jax.jit(lambda x: jnp.cos(jnp.sin(x)))(first)
        return (jnp.exp(jnp.sin(second)) * first).sum()

    program = jax.make_jaxpr(jax.vmap(chain))(np.ones(7, "float32")).jaxpr
    assert batched.peak_bytes(program, 7) == pytest.approx(3 * 4000, abs=10)
