"""A stand-in for a GPU. Tensors stay on the CPU, but report the device `cuda` and refuse what CUDA's would."""

import contextlib
from types import SimpleNamespace
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU, _DEVICE = torch.device("cuda", 0), torch.Tensor.device
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "module_load", "view_as"}


def on_gpu(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "on_gpu", False)


def _placed(tensor, gpu):
    tensor.untyped_storage().on_gpu = gpu
    return tensor


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class _Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.on_gpu = torch.device(device).type == "cuda"
        return generator

    def __init__(self, device="cpu"):
        pass


class PretendGpu(TorchFunctionMode):
    """`moved` counts the entries that cross between host and device."""

    moved = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "_parse_to":
            return function(*args, **kwargs)
        if name == "__get__" and function.__self__ is _DEVICE:
            return GPU if on_gpu(args[0]) else function(*args)
        if name in ("to", "cpu"):
            return self._to(args[0], *(args[1:] if name == "to" else ["cpu"]), **kwargs)
        given = _tensors((args, kwargs))
        if generator := kwargs.get("generator"):
            wanted = torch.device(kwargs.get("device") or "cpu").type == "cuda" or any(map(on_gpu, given))
            if wanted != getattr(generator, "on_gpu", False):
                raise RuntimeError(f"{name} expected a generator on its own device")
        if kwargs.get("device") is not None:
            gpu = torch.device(kwargs.pop("device")).type == "cuda"
            made = function(*args, **kwargs)
            if name in ("as_tensor", "tensor"):
                return self._to(made, GPU if gpu else "cpu")
            return _placed(made, gpu)
        if not any(map(on_gpu, given)):
            return function(*args, **kwargs)
        self._check(name, args, given)
        result = function(*args, **kwargs)
        for tensor in _tensors(result):
            if not any(tensor is each for each in given):
                _placed(tensor, True)
        return result

    def _to(self, tensor, *args, **kwargs):
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], torch.Tensor):
            device = GPU if on_gpu(args[0]) else device
        gpu = on_gpu(tensor) if device is None else device.type == "cuda"
        crosses = gpu != on_gpu(tensor)
        self.moved += crosses * tensor.numel()
        return _placed(tensor.to(dtype or tensor.dtype, copy=crosses), gpu)

    def _check(self, name, args, given):
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert a cuda tensor to numpy")
        on_host = [tensor for tensor in given if tensor.ndim and not on_gpu(tensor)]
        self.moved += sum(tensor.numel() for tensor in on_host) * (name not in _MAY_MIX - {"copy_"})
        if name in ("__getitem__", "__setitem__") and on_gpu(args[0]):
            # Indices may come from the host, and so may what is copied into a plain slice.
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            scatters = any(isinstance(each, torch.Tensor | list) or hasattr(each, "shape") for each in index)
            on_host = [tensor for tensor in on_host if scatters and name == "__setitem__" and tensor is args[2]]
        elif name == "__setitem__" and not _tensors(args[1]):
            return
        if on_host and name not in _MAY_MIX:
            raise RuntimeError(f"{name} expected all tensors to be on the same device")


@contextlib.contextmanager
def pretend_gpu():
    """Lets the calling thread use `cuda`, with any build of torch and no driver. Yields the `PretendGpu`."""
    # Optimizers ask whether a CUDA graph is being captured, and a CUDA build would ask the driver.
    stream = SimpleNamespace(is_capturing=lambda: False)
    with (
        mock.patch.multiple(torch.cuda, is_available=lambda: True, mem_get_info=lambda device: (2**33, 2**33)),
        mock.patch.object(torch.cuda, "is_current_stream_capturing", stream.is_capturing),
        mock.patch.object(torch.accelerator, "current_stream", lambda: stream),
        mock.patch.object(torch, "Generator", _Generator),
        PretendGpu() as gpu,
    ):
        yield gpu
