"""Copies between the host and CUDA devices that return before they are done."""

from __future__ import annotations

import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Protocol

from streameval.intake import tensors
from streameval.native import Array

SPARES, SPARE_BYTES = 32, 1 << 18  # how many pinned arrays are kept for reuse, and how large
CAPTURING = (
    "update() cannot be captured in a CUDA graph, since a replay would count nothing. "
    "Call it on the graph's outputs after each replay"
)
NO_TRITON = "Triton failed on {}, so PyTorch's slower operations will reduce batches there: {!r}"


class Event(Protocol):
    """A point in a device's work."""

    def query(self) -> bool:
        """Whether the device has passed it."""

    def synchronize(self) -> None:
        """Wait until the device has passed it."""


class Transport(Protocol):
    """All that the queue asks of a device. No method waits for it."""

    xp: Any  # the module whose functions take the device's arrays
    untraced: Callable[..., None]  # calls a function so that no compiler or transform sees its work

    def holds(self, data: Any) -> bool:
        """Whether this is an array on a device."""

    def borrow(self, array: Any) -> Any:
        """The array's values alone, dense and with no history, to be used within this call."""

    def cast(self, array: Any, dtype: Any) -> Any:
        """The array as this type, on its own device."""

    def flat_copy(self, array: Any) -> Any:
        """A copy with one axis, on the same device."""

    def add_at(self, table: Any, cells: Any, amounts: Any) -> None:
        """Add each amount to its cell of the table."""

    def sort(self, array: Any) -> tuple[Any, Any]:
        """The sorted values, and where each of them stood."""

    def has_kernels(self, array: Any) -> bool:
        """Whether `fused` is worth trying on this array's device."""

    def fused(self, name: str, array: Any, *others: Any) -> Any:
        """The result of this function of `device.fused`, or None if it cannot be had."""

    def fetch(self, array: Any) -> Any:
        """A host array that holds these values once the next event of its device has passed."""

    def release(self, fetched: list[Any]) -> None:
        """Take back host arrays that have arrived and will not be read again."""

    def send(self, values: Array, device: Any) -> Any:
        """These host values as an array on the device."""

    def mark(self, devices: Iterable[Any]) -> list[Event]:
        """For each device, an event behind all the work given to it so far."""


# Whether the Triton kernels can run, for each device met so far.
_has_kernels: dict[Any, bool] = {}


def triton_supports(torch: Any, device: Any) -> bool:
    """Whether Triton is installed, and this is an NVIDIA card from Ampere onwards."""
    if device.type != "cuda" or torch.version.hip or find_spec("triton") is None:
        return False
    return bool(torch.cuda.get_device_capability(device)[0] >= 8)


@cache
def _kernels() -> Any:
    return import_module("streameval.device.fused")


def _outside_transforms(function: Callable[..., None], *arguments: Any) -> None:
    """Call a function outside any `torch.func` transform, whose wrapped tensors have no memory."""
    with sys.modules["torch"]._C._DisableFuncTorch():
        function(*arguments)


class Cuda:
    """The transport of PyTorch's CUDA tensors.

    All work goes on the caller's current stream. It therefore runs after whatever produced a
    tensor and before whatever overwrites or frees it.
    """

    def __init__(self) -> None:
        self.xp: Any = sys.modules["torch"]
        self.spare: deque[Any] = deque(maxlen=SPARES)
        self.untraced: Callable[..., None] = _outside_transforms
        # `torch.compile` loads `torch._dynamo`. Without it there is no compiler to hide from, and
        # `compiler.disable` would import that slow module for nothing.
        if "torch._dynamo" in sys.modules:
            self.untraced = self.xp.compiler.disable(_outside_transforms)

    def holds(self, data: Any) -> bool:
        return isinstance(data, self.xp.Tensor) and bool(data.is_cuda)

    def borrow(self, array: Any) -> Any:
        if self.xp.cuda.is_current_stream_capturing():
            raise RuntimeError(CAPTURING)
        return tensors.plain(array).detach().to_dense()

    def cast(self, array: Any, dtype: Any) -> Any:
        return array.to(dtype)

    def flat_copy(self, array: Any) -> Any:
        return array.clone(memory_format=self.xp.contiguous_format).view(-1)

    def add_at(self, table: Any, cells: Any, amounts: Any) -> None:
        table.scatter_add_(0, cells, amounts)  # `bincount` would wait, to learn the highest cell

    def sort(self, array: Any) -> tuple[Any, Any]:
        values, order = array.sort()
        return values, order

    def has_kernels(self, array: Any) -> bool:
        device = array.device
        if device not in _has_kernels:
            _has_kernels[device] = triton_supports(self.xp, device)
        return _has_kernels[device]

    def fused(self, name: str, array: Any, *others: Any) -> Any:
        if not self.has_kernels(array):
            return None
        device = array.device
        try:
            with self.xp.cuda.device(device.index):  # Triton launches on the current device
                return getattr(_kernels(), name)(array, *others)
        except self.xp.cuda.OutOfMemoryError:
            raise
        except Exception as error:  # Triton needs a C compiler, which many containers lack
            _has_kernels[device] = False
            warnings.warn(NO_TRITON.format(device, error), RuntimeWarning, stacklevel=2)
            return None

    def fetch(self, array: Any) -> Any:
        # Spare arrays are released in the order in which the next batch will ask for them, so the
        # first usually fits.
        while self.spare:
            host = self.spare.popleft()
            if host.shape == array.shape and host.dtype == array.dtype:
                return host.copy_(array, non_blocking=True)
        # For this copy PyTorch allocates pinned memory, and reuses none before the copy is done.
        return array.contiguous().to("cpu", non_blocking=True)

    def release(self, fetched: list[Any]) -> None:
        for host in fetched:
            # A tensor that was made in inference mode could not be written to outside that mode.
            if host.nbytes <= SPARE_BYTES and not host.is_inference():
                self.spare.append(host)

    def send(self, values: Array, device: Any) -> Any:
        return self.xp.from_numpy(values).pin_memory().to(device, non_blocking=True)

    def mark(self, devices: Iterable[Any]) -> list[Event]:
        return [self.xp.cuda.current_stream(each.index).record_event() for each in devices]
