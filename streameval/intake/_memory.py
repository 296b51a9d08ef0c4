"""Reads memory that another library owns, by its address. Compiled code uses `_memory.pxd`."""

from __future__ import annotations

import ctypes
from typing import cast

from streameval import native


def u64(array: native.Array) -> native.I64:
    """The memory of a contiguous uint64 array."""
    return cast(native.I64, array.data)


def prefetch(address: int) -> None:
    """Ask the processor to fetch memory that is about to be needed. Any address will do."""


def word(address: int) -> int:
    """Eight bytes, which need not be aligned, as an unsigned integer."""
    return ctypes.c_uint64.from_address(address).value


def int32(address: int) -> int:
    return ctypes.c_int32.from_address(address).value


def byte(address: int) -> int:
    return ctypes.c_uint8.from_address(address).value


def address_of(data: bytes) -> int:
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def are_equal(address: int, other: int, size: int) -> bool:
    """Whether two addresses have the same `size` bytes."""
    return ctypes.string_at(address, size) == ctypes.string_at(other, size)
