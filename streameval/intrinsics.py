"""What the kernels need of the processor, and C and Python spell differently.

As with `native`, `intrinsics.pxd` gives each name its C meaning, and nothing here holds any logic.
"""

from __future__ import annotations

import os
import struct
import threading
from collections.abc import MutableSequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from streameval.native import I64, Array

Reals: TypeAlias = MutableSequence[float]
"""The memory of float32 or of float64 items. A kernel that takes it is compiled for each."""

Item = TypeVar("Item")
_adding = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_adding=threading.Lock()))


def after(items: MutableSequence[Item], start: int) -> MutableSequence[Item]:
    """The same memory, from item `start` on."""
    return items[start:]


def u8(array: Array) -> I64:
    """The memory of a contiguous array of 1-byte items."""
    return cast(I64, array.reshape(-1).view(np.uint8).data)


def u16(array: Array) -> I64:
    """The memory of a contiguous array of 2-byte items."""
    return cast(I64, array.reshape(-1).view(np.uint16).data)


def as_f32(items: Any) -> Reals:
    """The same memory as singles."""
    return cast(Reals, items.cast("B").cast("f"))


def as_f64(items: Any) -> Reals:
    """The same memory as doubles."""
    return cast(Reals, items.cast("B").cast("d"))


def as_i64(items: Any) -> I64:
    """The same memory as 64-bit integers."""
    return cast(I64, items.cast("B").cast("q"))


def to_cache_line(array: Array) -> int:
    """How many of an array's doubles come before the first that starts a cache line."""
    return int(-array.ctypes.data % 64 // 8)


def is_f32(items: Any) -> bool:
    return bool(items.itemsize == 4)


def truncate(x: float) -> int:
    """The whole part of a number that fits 32 bits."""
    return int(x)


def bits(x: float) -> int:
    return int(struct.unpack("Q", struct.pack("d", x))[0])


def from_bits(pattern: int) -> float:
    return float(struct.unpack("d", struct.pack("Q", pattern))[0])


def bits32(x: float) -> int:
    return int(struct.unpack("I", struct.pack("f", x))[0])


def from_bits32(pattern: int) -> float:
    return float(struct.unpack("f", struct.pack("I", pattern))[0])


def fetch_add(cells: I64, at: int, step: int) -> int:
    """Add to a cell that other threads add to as well, and return what it held before."""
    with _adding:
        cells[at] += step
        return cells[at] - step


def current_core() -> int:
    """The core that this thread runs on, or -1 where that is not known."""
    return -1


def release_gil() -> Any:
    """Let other threads run Python until `regain_gil`. The interpreter does so by itself."""


def regain_gil(saved: Any) -> None:
    """End what `release_gil` began."""
