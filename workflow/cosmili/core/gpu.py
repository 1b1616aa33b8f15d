"""Whether JAX or torch can really use the GPU that a job was given."""

from cosmili.core.errors import InputError
from cosmili.core.jax_setup import configure_jax

GPU_ADVICE = (
    "Install with `make install EXTRAS=cuda`, or `EXTRAS=cuda12` for a V100 or a driver below 580."
)


def require_gpu(library: str) -> None:
    """Stops a job that would hold a GPU idle while `library`, jax or torch, runs on the CPU."""
    try:
        use_gpu(library)
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"this job was given a GPU, but {library} cannot use it: {error}\n"
            f"{GPU_ADVICE} To run on CPUs instead, add `--config gpu=false`."
        ) from None


def use_gpu(library: str) -> None:
    _use_jax_gpu() if library == "jax" else _use_torch_gpu()


def _use_jax_gpu() -> None:
    configure_jax()
    import jax

    (jax.device_put(1.0, jax.devices("gpu")[0]) + 1).block_until_ready()


def _use_torch_gpu() -> None:
    import torch

    (torch.ones(1, device="cuda") + 1).item()
