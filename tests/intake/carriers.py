"""The containers that a column of values may come in."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.rows import LARGE

each_size = pytest.mark.parametrize("n", [12, pytest.param(LARGE, marks=pytest.mark.large)])


def strided(column):
    return np.repeat(column, 3, axis=0)[::3]


def backwards(column):
    return column[::-1].copy()[::-1]


def unaligned(column):
    if column.dtype.hasobject:
        return column
    records = np.zeros(len(column), [("pad", "u1"), ("value", column.dtype, column.shape[1:])])
    records["value"] = column
    return records["value"]


def read_only(column):
    view = column.view()
    view.flags.writeable = False
    return view


def arrow_chunks(values):
    whole = pa.array(values)
    return pa.chunked_array([whole[:5], whole[5:5], whole[5:]])


def arrow_dictionaries(values):
    # Each chunk has a dictionary of its own, in which the same code means another value.
    kind = pa.array(values).type
    return pa.chunked_array(
        [pa.array(p, kind).dictionary_encode() for p in (values[:3], values[3:])]
    )


def categorical(values):
    # In reverse order, so that codes are not ranks, and with a category that no row uses.
    used = sorted({value for value in values if value is not None}, reverse=True)
    unused = "unused" if isinstance(used[0], str) else 12345
    return pd.Categorical(values, [unused, *used] if type(used[0]) is not bool else used)


def polars_chunks(values):
    whole = pl.Series(values)
    return pl.concat([whole[:5], whole[5:]], rechunk=False)


def polars_categorical(values):
    text = any(isinstance(value, str) for value in values)
    return pl.Series(values, dtype=pl.Categorical if text else None)


def masked(values):
    filler = next(value for value in values if value is not None)
    filled = [filler if value is None else value for value in values]
    return np.ma.array(filled, mask=[value is None for value in values])


# From a list of Python values, in which None is a missing one.
NULLABLE = {
    "list": list,
    "tuple": tuple,
    "object array": lambda values: np.array(values, object),
    "masked array": masked,
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "pandas object": lambda values: pd.Series(values, dtype=object),
    "pandas nullable": lambda values: pd.Series(pd.array(values)),
    "pandas array": pd.array,
    "pandas arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "pandas categorical": lambda values: pd.Series(categorical(values)),
    "pandas bare categorical": categorical,
    "pandas index": pd.Index,
    "pandas frame": lambda values: pd.DataFrame({"a": pd.array(values)}),
    "polars": pl.Series,
    "polars chunked": polars_chunks,
    "polars categorical": polars_categorical,
    "polars frame": lambda values: pl.DataFrame({"a": values}),
    "arrow": pa.array,
    "arrow slice": lambda values: pa.array([*values[-3:], *values])[3:],
    "arrow chunked": arrow_chunks,
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "arrow dictionaries": arrow_dictionaries,
}

# From a NumPy array of any number of axes.
LAYOUTS = {
    "strided": strided,
    "backwards": backwards,
    "fortran": np.asfortranarray,
    "byte-swapped": lambda column: column.astype(column.dtype.newbyteorder()),
    "unaligned": unaligned,
    "read-only": read_only,
    "column": lambda column: column[:, None] if column.ndim == 1 else column,
    "list of numpy values": list,
    "nothing masked": np.ma.array,
}
