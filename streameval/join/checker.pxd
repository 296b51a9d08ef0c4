cimport cython
cimport numpy as cnp

from streameval cimport native
from streameval.intake cimport mask as masks
from streameval.intake.batch cimport Batch
from streameval.intake.reader cimport Reader
from streameval.join cimport _row, columns as gathering
from streameval.join.columns cimport Columns
from streameval.join.table cimport Table
from streameval.rows cimport scalars
from streameval.rows.context cimport Context

@cython.final
cdef class Checker:
    cdef object schema, default
    cdef Context context, draft
    cdef Reader reader
    cdef bint checks_pairs, checks_scalars

    cdef void begin(self)
    cdef cnp.ndarray invalid(self, Columns columns, rows)
    cdef void check_rows(self, y_true, y_pred, w, by, extras)
    cdef void _check(self, Batch batch, cnp.ndarray invalid, Py_ssize_t first)
    @cython.locals(columns=Columns)
    cdef void learn(self, Table table)
