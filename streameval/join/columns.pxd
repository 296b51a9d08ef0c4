cimport cython
cimport numpy as cnp

from streameval.join cimport _row
from streameval.join.table cimport Table
from streameval.rows cimport scalars

cdef picked(column, rows)

@cython.final
cdef class Columns:
    cdef readonly Py_ssize_t n
    cdef object y_true, y_pred, weights, keys, extras

    cdef Columns only(self, rows)
    cdef void fill(self, missing, default, schema)
    cdef list batches(self, schema, key_names)

cdef Columns of_side(Table table, cnp.ndarray slots, int side, schema)
cdef Columns of_rows(Table table, cnp.ndarray slots, schema, default)
