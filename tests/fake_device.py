"""A stand-in for a GPU. It computes on the CPU, refuses what CUDA would, and counts its work.

A tensor is on it if its storage is marked. It records no graphs, and tells nothing about speed.
"""

from collections import Counter
from contextlib import contextmanager

import pytest
import torch
from torch import Tensor
from torch._C import _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from cosmili.estimators import graphs

CUDA, aten = torch.device("cuda"), torch.ops.aten
# CUDA takes operands from the host in these.
MAY_MIX = {aten.copy_, aten.index, aten.index_put_}
# The host reads a value, a size or an error code in these.
WAITING = {aten.item, aten._local_scalar_dense, aten.nonzero, aten.equal, aten._linalg_check_errors}
NO_KERNEL = {aten._unsafe_view, aten.empty, aten.empty_like, aten.new_empty}


@contextmanager
def fake_device(memory=8 * 2**30):
    """Gives a Counter of "launches", "waits" for a result, and "uploads"."""
    counts = Counter()
    with pytest.MonkeyPatch.context() as patch, _Placing(counts), _Computing(counts):
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
        patch.setattr(torch.cuda, "mem_get_info", lambda _: (memory, memory))
        patch.setattr(torch.cuda, "memory_reserved", lambda _: 0)
        patch.setattr(torch.cuda, "memory_allocated", lambda _: 0)
        patch.setattr(graphs, "MAX_GRAPHS", 0)
        yield counts


def _storage(tensor):
    with torch._C.DisableTorchFunction():
        while _functorch.is_batchedtensor(tensor):
            tensor = _functorch.get_unwrapped(tensor)
        return tensor.untyped_storage()


def _is_there(tensor):
    return getattr(_storage(tensor), "on_fake_device", False)


def _placed(tensor, there):
    _storage(tensor).on_fake_device = there
    return tensor


class _Placing(TorchFunctionMode):
    """What Python asks and says about devices."""

    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function == Tensor.device.__get__ and _is_there(args[0]):
            return CUDA
        if function == Tensor.is_cuda.__get__:
            return _is_there(args[0])
        if function in (Tensor.numpy, Tensor.__array__) and _is_there(args[0]):
            raise TypeError("NumPy cannot read a tensor on the device")
        if function is Tensor.tolist:
            self.counts["waits"] += _is_there(args[0])
        if function is Tensor.cpu:
            return self._moved(args[0], False)
        if function is Tensor.to:
            device, dtype, *_ = torch._C._nn._parse_to(*args[1:], **kwargs)
            tensor = args[0].to(dtype) if dtype else args[0]
            return self._moved(tensor, device.type == "cuda") if device else tensor
        if torch.device(kwargs.get("device") or "cpu").type == "cuda":
            self.counts[
                "uploads" if function in (torch.tensor, torch.as_tensor) else "launches"
            ] += 1
            return _placed(function(*args, **kwargs | {"device": "cpu"}), True)
        return function(*args, **kwargs)

    def _moved(self, tensor, there):
        if _is_there(tensor) == there:
            return tensor
        self.counts["uploads" if there else "waits"] += 1
        return _placed(tensor.clone(), there)


class _Computing(TorchDispatchMode):
    """The operations that would be kernels, after vmap and with those of the gradient."""

    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # which would take seconds to import

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result, kind = function(*args, **kwargs or {}), function.overloadpacket
        given = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        if not any(there := list(map(_is_there, given))):
            return result
        made = [each for each in tree_leaves(result) if isinstance(each, Tensor)]
        if function.is_view and all(map(_is_there, made)):  # `reshape` and `to` may copy
            return result
        stray = [each for each, ok in zip(given, there, strict=True) if not ok and each.ndim]
        # Autograd makes its zeros below Python, for the device that the tensors are really on.
        if torch._C._current_graph_task_id() >= 0:
            stray = []
        if stray and kind not in MAY_MIX:
            raise RuntimeError(f"{function} got tensors on two devices")
        self.counts["launches"] += kind not in NO_KERNEL
        self.counts["waits"] += kind in WAITING
        if kind is aten.copy_:
            self.counts["uploads" if there[0] else "waits"] += there[0] != there[1]
            return result
        for each in made:
            _placed(each, True)
        return result
