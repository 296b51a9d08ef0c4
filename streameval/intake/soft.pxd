cimport cython
cimport numpy as cnp
from libc cimport math

from streameval cimport native
from streameval.intake cimport shapes, tables
from streameval.intake.batch cimport Batch
from streameval.intake.class_scores cimport ClassScores
from streameval.intake.kind cimport Kind
from streameval.intake.mask cimport RowMask
from streameval.intake.scores cimport Scores
from streameval.intake.source cimport Source
from streameval.kernels cimport elementary, sums
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context

cdef class Soft(Kind):
    cdef Kind hard
    cdef object fields

    @cython.locals(k=Py_ssize_t, x=cython.p_double, log=cython.p_double)
    cdef int hold_truths(self, Block block, cnp.ndarray truths) except -1

cdef class SoftSides(Soft):
    cdef Py_ssize_t positive

    cdef int line_up(self, Batch batch) except -1
    @cython.locals(codes=object)
    cdef int begin(self, Batch batch) except -1
    @cython.locals(share=double)
    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(score=double)
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1

cdef class SoftClasses(Soft):
    cdef ClassScores scores
    cdef Py_ssize_t classes
    cdef double slack

    @cython.locals(lead=Source)
    cdef int line_up(self, Batch batch) except -1
    @cython.locals(lead=Source)
    cdef int _line_up_classes(self, Batch batch, list given, tuple shape) except -1
    cdef int _put_classes_last(self, Source source, Py_ssize_t axis) except -1
    cdef int _refuse(self, Batch batch) except -1
    @cython.locals(hard=ClassScores)
    cdef int begin(self, Batch batch) except -1
    cdef Py_ssize_t most_rows(self, Batch batch) except -1
    @cython.locals(low=double, high=double, x=cython.p_double, out=cython.p_double)
    cdef int read_truth(self, Batch batch, Block block, RowMask mask) except -1
    cdef int read_prediction(self, Batch batch, Block block, RowMask mask) except -1
    @cython.locals(hard=ClassScores, scores=object)
    cdef int derive(self, Batch batch, Block block, RowMask mask) except -1
    cdef shown(self, Batch batch, Source source, Py_ssize_t row)
