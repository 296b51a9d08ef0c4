"""The chunks of a column through Arrow's C stream interface, which needs no Arrow library."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any, NamedTuple

_Getter = ctypes.PYFUNCTYPE(c_int, c_void_p, c_void_p)
_Release = ctypes.PYFUNCTYPE(None, c_void_p)
_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Schema(ctypes.Structure):
    _fields_ = (
        *[(name, c_char_p) for name in ("format", "name", "metadata")],
        *[(name, c_int64) for name in ("flags", "n_children")],
        *[(name, c_void_p) for name in ("children", "dictionary")],
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _Array(ctypes.Structure):
    _fields_ = (
        *[(name, c_int64) for name in ("length", "null_count", "offset")],
        *[(name, c_int64) for name in ("n_buffers", "n_children")],
        ("buffers", POINTER(c_void_p)),
        *[(name, c_void_p) for name in ("children", "dictionary")],
        ("release", _Release),
        ("private_data", c_void_p),
    )


class _Stream(ctypes.Structure):
    _fields_ = (("get_schema", _Getter), ("get_next", _Getter))  # the rest is not needed


class Chunk(NamedTuple):
    """`length` items from `offset` on. The address of a buffer that is not needed may be 0."""

    format: str
    length: int
    offset: int
    buffers: list[int]


def chunks(column: Any) -> Iterator[Chunk]:
    """Yield a column's chunks. Each one's memory is valid only until the next is asked for."""
    # The capsule releases the stream when it is garbage collected.
    capsule = column.__arrow_c_stream__()
    stream = _Stream.from_address(_pointer_in(capsule, b"arrow_array_stream"))
    schema, array = _Schema(), _Array()
    _check(stream.get_schema(byref(stream), byref(schema)))
    layout = schema.format.decode()
    schema.release(byref(schema))
    while True:
        _check(stream.get_next(byref(stream), byref(array)))
        if not array.release:
            return
        try:
            buffers = [address or 0 for address in array.buffers[: array.n_buffers]]
            if array.null_count == 0:
                buffers[0] = 0
            yield Chunk(layout, array.length, array.offset, buffers)
        finally:
            array.release(byref(array))


def _check(status: int) -> None:
    if status:
        raise OSError(status, "a column could not be read through Arrow's C stream interface")
