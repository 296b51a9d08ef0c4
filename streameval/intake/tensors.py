"""PyTorch's tensors as NumPy arrays, without importing PyTorch."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from streameval import native
from streameval.intake.described import Described

NESTED = "cannot read a nested tensor; pass torch.cat(tensor.unbind()), which has the same rows"
FROM_DLPACK: Any = np.from_dlpack
_torch: list[Any] = []  # torch.Tensor and torch.to_dlpack, once they have been looked up


class _Capsule:
    """Offers NumPy a DLPack capsule. A tensor's own `__dlpack__` takes several times as long."""

    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, dl_device: Any = None, copy: Any = None, max_version: Any = None) -> Any:
        return self.capsule


def _has_memory(tensor: Any, address: int) -> bool:
    """Whether a tensor's values really lie at the address that it gives.

    One with no memory, as under functionalize, gives the offset of its view from address 0.
    """
    if address >> 44:  # too high to be an offset
        return True
    return address != 0 and bool(address != tensor.storage_offset() * tensor.itemsize)


def to_array(tensor: Any) -> Any:
    """A tensor as a NumPy array, which shares its memory where possible.

    It goes through DLPack, since `Tensor.numpy` would forbid resizing the tensor ever after.
    """
    if not _torch:
        _torch.extend((sys.modules["torch"].Tensor, sys.modules["torch"].to_dlpack))
    if type(tensor) is _torch[0] and not tensor.is_neg():
        try:
            array = FROM_DLPACK(_Capsule(_torch[1](tensor)))
            if _has_memory(tensor, native.lent_address(array)):
                return array
        except (BufferError, RuntimeError, ValueError):
            if _holds_bfloat(tensor, sys.modules["torch"]):
                return Described(to_array(tensor.view(sys.modules["torch"].int16)), bfloat=True)
    return _copied(tensor, sys.modules["torch"])


def _holds_bfloat(tensor: Any, torch: Any) -> bool:
    if tensor.dtype is not torch.bfloat16 or tensor.layout is not torch.strided:
        return False
    try:
        return _has_memory(tensor, tensor.data_ptr())
    except RuntimeError:
        return False


def _copied(tensor: Any, torch: Any) -> Any:
    """Copy a tensor that is on another device, wrapped, sparse, or of a dtype that NumPy lacks."""
    if isinstance(tensor, torch.masked.MaskedTensor):
        values, present = _copied(tensor.get_data(), torch), _copied(tensor.get_mask(), torch)
        return Described(values, ~present)
    tensor = plain(tensor)
    with torch._C._DisableFuncTorch():  # A transform of torch.func would wrap the copy again.
        tensor = tensor.detach().to_dense().to("cpu", copy=True)
        narrow = tensor.is_floating_point() and tensor.itemsize < 4
        return (tensor.float() if narrow else tensor).numpy(force=True)


def plain(tensor: Any) -> Any:
    """The tensor whose own memory holds this one's values.

    Raises:
        TypeError: There is no such tensor in this process.
    """
    torch = sys.modules["torch"]
    functorch = torch._C._functorch
    while functorch.is_functorch_wrapped_tensor(tensor):
        if functorch.is_batchedtensor(tensor):
            raise TypeError("cannot read a tensor inside vmap; return it, and update outside")
        if functorch.is_functionaltensor(tensor):
            torch._sync(tensor)  # This applies the changes that were made through its views.
        tensor = functorch.get_unwrapped(tensor)
    kind = type(tensor)
    if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return plain(_inner(tensor, kind.__name__))
    if tensor.is_nested:
        raise TypeError(NESTED)
    return tensor.dequantize() if tensor.is_quantized else tensor


def _inner(tensor: Any, name: str) -> Any:
    """The ordinary tensor inside a subclass that overrides `__torch_dispatch__`. It may raise."""
    if name == "AsyncCollectiveTensor":
        return tensor.wait()
    if hasattr(tensor, "placements") and hasattr(tensor, "to_local"):
        if all(placement.is_replicate() for placement in tensor.placements):
            return tensor.to_local()
        raise TypeError(
            f"this rank holds only a part of a DTensor placed as {tensor.placements}. Pass its "
            "full_tensor(), which gives every rank of its mesh all the rows, and so needs no "
            "all_reduce over that mesh"
        )
    if tensor.is_nested:
        raise TypeError(NESTED)
    raise TypeError(f"cannot read the values of a {name}; pass an ordinary tensor")
