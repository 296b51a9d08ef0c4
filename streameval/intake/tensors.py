"""PyTorch's tensors as NumPy arrays, without importing PyTorch."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from streameval import native
from streameval.intake.described import Described

COPY_UP_TO = 32768  # bytes of a tensor that are quicker to copy than to view
FROM_BUFFER: Any = np.frombuffer
_dtypes: dict[Any, Any] = {}  # NumPy's dtype for each of PyTorch's that has been viewed


class _Capsule:
    """Offers NumPy a DLPack capsule. A tensor's own `__dlpack__` takes several times as long."""

    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, dl_device: Any = None, copy: Any = None, max_version: Any = None) -> Any:
        return self.capsule


def to_array(tensor: Any) -> Any:
    """A view, or a copy if small. `Tensor.numpy` would forbid resizing the tensor ever after."""
    torch = sys.modules["torch"]
    try:
        # A capsule tells neither of a lazy negation nor of zeros that have no memory.
        address = tensor.data_ptr() if type(tensor) is torch.Tensor and not tensor.is_neg() else 0
        if address:
            size, dtype = tensor.nbytes, _dtypes.get(tensor.dtype)
            if (
                size <= COPY_UP_TO
                and dtype is not None
                and tensor.is_cpu
                and tensor.is_contiguous()
            ):
                values = FROM_BUFFER(native.bytes_at(address, size), dtype)
                return values if tensor.ndim == 1 else values.reshape(tensor.shape)
            capsule: Any = _Capsule(torch.to_dlpack(tensor))
            values = np.from_dlpack(capsule)
            _dtypes[tensor.dtype] = values.dtype
            return values
    except (BufferError, RuntimeError, ValueError):
        if tensor.dtype is torch.bfloat16 and tensor.layout is torch.strided:
            return Described(to_array(tensor.view(torch.int16)), bfloat=True)
    # It is on another device, of a subclass, sparse, or of a dtype that NumPy lacks.
    tensor = tensor.detach().to_dense().to("cpu", copy=True)
    narrow = tensor.is_floating_point() and tensor.itemsize < 4
    return (tensor.float() if narrow else tensor).numpy(force=True)
