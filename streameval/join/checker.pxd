cimport cython
cimport numpy as cnp

from streameval cimport native
from streameval.intake cimport mask as masks
from streameval.intake.batch cimport Batch
from streameval.intake.reader cimport Reader
from streameval.join cimport halves as table, pairs
from streameval.join.halves cimport Halves
from streameval.rows cimport scalars
from streameval.rows.context cimport Context

@cython.final
cdef class Checker:
    cdef object schema, default
    cdef Context context, draft
    cdef Reader reader
    cdef bint checks_pairs

    cdef void begin(self)
    cdef cnp.ndarray invalid(self, Halves halves, predictions, labels, rows)
    cdef void check_rows(self, y_true, y_pred, w, by, extras)
    cdef void _check(self, Batch batch, cnp.ndarray invalid, Py_ssize_t first)
    cdef void learn(self, Halves halves, Py_ssize_t stop)
