cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval.rows.block cimport Block, Column
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.summary cimport Summary

cdef double EPSILON
cdef int64_t ONE_BITS

cdef int64_t one_if_equal(int64_t code, int64_t other, int64_t one) noexcept

@cython.no_gc
cdef class Total(Summary):
    cdef public double sum[2]
    cdef double a

    cdef void clear(self)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    cdef double weighed(self, Block block, Py_ssize_t start, Py_ssize_t n) noexcept
    cpdef double value(self) noexcept
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(theirs=Total)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef Py_ssize_t span(self) except -1
    cdef void store(self, double* cells, Py_ssize_t at) noexcept
    cdef void fetch(self, double* cells, Py_ssize_t at) noexcept
    cdef int scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* rows) except -1
    cdef bint fits(self, double weight) except -1

@cython.no_gc
cdef class Error(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class AbsoluteError(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class SquaredError(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class Truth(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class AbsoluteTruth(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class Prediction(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class PercentError(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class NonzeroTruth(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class SymmetricPercentError(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class SquaredLogError(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class HuberLoss(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class PinballLoss(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class FieldTotal(Total):
    @cython.locals(column=Column)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class Correct(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class WithinTop(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class NegLogLikelihood(Total):
    cdef void _of_probabilities(self, Block block, Py_ssize_t start, Py_ssize_t n)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class SquaredDistance(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class OnSide(Total):
    @cython.locals(wanted=int64_t)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class MissedZeros(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    cdef double weighed(self, Block block, Py_ssize_t start, Py_ssize_t n) noexcept

@cython.no_gc
cdef class LargestError(Total):
    cdef int scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* rows) except -1
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(theirs=Total)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
