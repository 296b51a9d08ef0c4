cimport numpy as cnp
from streameval cimport native
cimport cython
from libc cimport math

from streameval.intake cimport mask as masks
from streameval.intake.batch cimport Batch
from streameval.intake.kind cimport Kind
from streameval.intake.mask cimport RowMask
from streameval.rows cimport scalars
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context
from streameval.rows.fields cimport Field
from streameval.intake.labels cimport Classified

cdef Field IS_POSITIVE, P

cdef class Scores(Classified):
    cdef object p_range, agreeing
    cdef double p_low, p_high
    cdef Block target
    cdef Column score, positive, p_true, brier_term
    cdef bint logits, stated, squares, confidences

    cdef int begin(self, Batch batch) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(p=double)
    cdef bint read_row(self, Block row, y_true, y_pred) except -1
    cdef bint read_arrays(self, Block block, cnp.ndarray y_true, cnp.ndarray y_pred) except -1
    @cython.final
    cdef bint _finish(self, Block block, Py_ssize_t n) except -1
    @cython.final
    cdef void _aim(self, Block block)
    @cython.locals(wrong=bint, column=Column)
    @cython.final
    cdef inline int _spell_out(self, Block block, Py_ssize_t n) except -1
