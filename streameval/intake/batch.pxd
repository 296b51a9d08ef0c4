cimport cython

from streameval.rows cimport scalars
from streameval.intake cimport shapes
from streameval.intake cimport source as sources
from streameval.rows.context cimport Context
from streameval.intake.source cimport Source

cdef list order_of(Source source, names)
cdef void name_row(Source source, data)
cdef void reorder(Source source, list order)

@cython.final
@cython.no_gc
cdef class Batch:
    cdef Source y, p, w, t, by
    cdef object reduced
    cdef Py_ssize_t n, width, classes
    cdef bint dicts, blank

    cdef line_up(self, Context context, y_true, y_pred, bint columns)
    cdef void _look_for_rows_of_scores(self)
    cdef _line_up_columns(self, Context context, y_true, y_pred)
    cdef Source _columns_of(self, str name, data, names)
    cdef Source beside(self, str name, data, rows)
    cdef Source keys(self, Context context, by, rows)
    cdef shown(self, Source source, Py_ssize_t row)
