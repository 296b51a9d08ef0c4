"""The casts that C and Python spell differently.

`native.pxd` gives each name its C meaning, so that compiled modules index array memory through a
bare pointer. Interpreted, the same code indexes a memoryview. Nothing here holds any logic.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import MutableSequence
from typing import Any, TypeAlias, cast

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
F64: TypeAlias = MutableSequence[float]
I64: TypeAlias = MutableSequence[int]

thread_id = threading.get_ident


def f64(array: Array, start: int) -> F64:
    """The memory of a contiguous array of 8-byte items as doubles, from item `start` on."""
    return cast(F64, array.reshape(-1).view(np.float64).data[start:])


def i64(array: Array, start: int) -> I64:
    """The same memory as 64-bit integers."""
    return cast(I64, array.reshape(-1).view(np.int64).data[start:])


def f32(array: Array, start: int) -> F64:
    """The memory of a contiguous float32 array."""
    return cast(F64, array.reshape(-1).view(np.float32).data[start:])


def holds_f32(array: Array) -> bool:
    """Whether `f32` gives the array's values."""
    return bool(array.dtype == np.float32 and array.flags.c_contiguous and array.flags.aligned)


def holds_f64(array: Array) -> bool:
    """Whether `f64` gives the array's values."""
    return bool(array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned)


def holds_i64(array: Array) -> bool:
    """Whether `i64` gives the array's values."""
    return bool(array.dtype == np.int64 and array.flags.c_contiguous and array.flags.aligned)


def step_of(array: Array) -> int:
    """How far apart `f64` or `f32` finds the items of a flat array with gaps, or 0 if it cannot."""
    return int(array.ndim == 1 and array.dtype in (np.float32, np.float64) and array.flags.aligned)


def lent_address(array: Array) -> int:
    """Where an array's values begin, or 0 if it has memory of its own."""
    return 0 if array.flags.owndata else int(array.ctypes.data)


def bytes_at(address: int, size: int) -> bytes:
    """A copy of the memory at an address."""
    import ctypes

    return ctypes.string_at(address, size)


def small_int(value: Any) -> int:
    """The value if it is an `int` from 0 to below 2**30, and otherwise -1."""
    return value if type(value) is int and 0 <= value < 2**30 else -1


def is_compiled() -> bool:
    return False


def zeroes_fields() -> bool:
    """Whether a new object's fields start as None or 0 without being set."""
    return False


def check_signals() -> None:
    """Let Ctrl-C through. The interpreter does so by itself."""


# Under the GIL no other thread runs between two steps that make no call, so a flag can be tested
# and then set. Only on free-threaded Python do such steps need a lock around them.
_free_threaded = not getattr(sys, "_is_gil_enabled", lambda: True)()
_steps = threading.RLock()
if _free_threaded and hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_steps=threading.RLock()))


def lock() -> None:
    """Begin a few steps that no other thread may come between."""
    if _free_threaded:
        _steps.acquire()


def unlock() -> None:
    if _free_threaded:
        _steps.release()


def prefetch(cells: I64, at: int) -> None:
    """Ask the processor to fetch a cell that is about to be needed."""


def spread(key: int, bits: int) -> int:
    """Fibonacci hashing: the top bits of a product that wraps around at 64 bits."""
    return (key * 0x9E3779B97F4A7C15 % 2**64) >> (64 - bits)
