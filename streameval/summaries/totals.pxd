cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval.intake.block cimport Block, Column
from streameval.intake.context cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.summary cimport Summary

cdef double EPSILON
cdef int64_t ONE_BITS

cdef int64_t one_if_equal(int64_t code, int64_t other, int64_t one) noexcept

cdef class Total(Summary):
    cdef public double sum[2]
    cdef double a

    cdef void clear(self)
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)
    cpdef double value(self) noexcept
    cdef void fold(self, Block block, Py_ssize_t start, Py_ssize_t stop)
    @cython.locals(theirs=Total)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef bint fits(self, double weight) except -1

cdef class Error(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class AbsoluteError(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class SquaredError(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class Truth(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class AbsoluteTruth(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class Prediction(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class PercentError(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class NonzeroTruth(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class SymmetricPercentError(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class SquaredLogError(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class HuberLoss(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class PinballLoss(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class OwnLoss(Total):
    @cython.locals(column=Column)
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class Right(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class WithinTop(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class Surprise(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class SquaredDistance(Total):
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class OnSide(Total):
    @cython.locals(wanted=int64_t)
    cdef void terms(self, Block block, Py_ssize_t start, Py_ssize_t n)

cdef class MissedZeros(Total):
    cdef void fold(self, Block block, Py_ssize_t start, Py_ssize_t stop)

cdef class LargestError(Total):
    cdef void fold(self, Block block, Py_ssize_t start, Py_ssize_t stop)
    @cython.locals(theirs=Total)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
