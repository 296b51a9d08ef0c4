cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport intrinsics, kernels
from streameval.kernels cimport losses, sums
from streameval.rows cimport _cells
from streameval.rows.block cimport Block, Column
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.summary cimport Summary
from streameval.rows.fields cimport Field

ctypedef int64_t* p_int64

cdef Field BRIER_TERM, IS_POSITIVE, PRED_CODE, P_TRUE, RANK_OF_TRUTH, TRUE_CODE

cdef double EPSILON

cdef double _clipped(double probability, double low) noexcept
cdef int64_t one_if_equal(int64_t code, int64_t other) noexcept

@cython.no_gc
cdef class Total(Summary):
    cdef public double sum[2]
    cdef double a

    cdef void clear(self)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    cdef double weighed(self, Block block, Py_ssize_t start, Py_ssize_t n) noexcept
    cdef double total(self, Block block, Py_ssize_t start, Py_ssize_t n) except? -1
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
cdef class PairTotal(Total):
    cdef int term

    cdef void clear(self)
    @cython.locals(y=cython.p_double, p=cython.p_double)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(y=cython.p_double, p=cython.p_double, w=cython.p_double, out=cython.p_double, spare=cython.p_double)
    cdef double total(self, Block block, Py_ssize_t start, Py_ssize_t n) except? -1
    cdef int scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* rows) except -1
    @cython.final
    cdef inline double term_of(self, Block block, Py_ssize_t row) noexcept
    cdef void take(self, double result) noexcept

@cython.no_gc
cdef class Error(PairTotal):
    pass

@cython.no_gc
cdef class AbsoluteError(PairTotal):
    pass

@cython.no_gc
cdef class SquaredError(PairTotal):
    pass

@cython.no_gc
cdef class Truth(PairTotal):
    pass

@cython.no_gc
cdef class AbsoluteTruth(PairTotal):
    pass

@cython.no_gc
cdef class Prediction(PairTotal):
    pass

@cython.no_gc
cdef class PercentError(PairTotal):
    pass

@cython.no_gc
cdef class NonzeroTruth(PairTotal):
    pass

@cython.no_gc
cdef class SymmetricPercentError(PairTotal):
    pass

@cython.no_gc
cdef class SquaredLogError(PairTotal):
    pass

@cython.no_gc
cdef class HuberLoss(PairTotal):
    pass

@cython.no_gc
cdef class PinballLoss(PairTotal):
    pass

@cython.no_gc
cdef class FieldTotal(Total):
    @cython.locals(column=Column)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1
    cdef bint fits(self, double weight) except -1

@cython.no_gc
cdef class Correct(Total):
    @cython.locals(table=int64_t[4], truth=p_int64, predicted=p_int64)
    cdef double total(self, Block block, Py_ssize_t start, Py_ssize_t n) except? -1
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class WithinTop(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class NegLogLikelihood(Total):
    @cython.locals(p_true=cython.p_double)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class SquaredDistance(Total):
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class OnSide(Total):
    @cython.locals(wanted=int64_t)
    cdef int terms(self, Block block, Py_ssize_t start, Py_ssize_t n) except -1

@cython.no_gc
cdef class MissedZeros(PairTotal):
    cdef double weighed(self, Block block, Py_ssize_t start, Py_ssize_t n) noexcept

@cython.no_gc
cdef class LargestError(PairTotal):
    cdef void take(self, double result) noexcept
    cdef int scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* rows) except -1
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.locals(theirs=Total)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
