cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native
from streameval.kernels cimport sums as kernel
from streameval.rows cimport _cells, codec
from streameval.rows.block cimport Block, Column
from streameval.rows.context cimport Context
from streameval.rows.fields cimport Field
from streameval.rows.recode cimport Recode
from streameval.summaries cimport summary
from streameval.summaries.summary cimport Summary

ctypedef int64_t* p_int64

cdef Field IS_POSITIVE, PRED_POSITIVE, TRUE_CODE

cdef int TP, FP, FN, TN
cdef object ZEROS

@cython.locals(bits=int64_t)
cdef int64_t code_limit(Block block, Field field, Py_ssize_t start, Py_ssize_t stop) except -1

@cython.no_gc
cdef class Tallies(Summary):
    cdef cnp.ndarray array
    cdef double* sums
    cdef Py_ssize_t size
    cdef Field field

    cdef void clear(self)
    cdef void _hold(self, cnp.ndarray array)
    @cython.final
    cdef int make_room(self, Py_ssize_t size) except -1
    @cython.final
    cdef int extend(self, Py_ssize_t size) except -1
    cdef int add_pair(self, int64_t truth, int64_t pred_code, double weight) except -1
    cdef int add_pairs(self, Block block, int64_t* codes, Py_ssize_t start, int64_t* pred_code, Py_ssize_t at, Py_ssize_t n) except -1
    @cython.locals(bits=int64_t, side=int64_t, cells=int64_t)
    cdef void fold_pairs(self, Block block, int64_t* pred_code, Py_ssize_t at, int64_t* codes, Py_ssize_t start, Py_ssize_t n)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    @cython.final
    cdef double tally(self, Py_ssize_t index) noexcept
    cdef double sum_of(self, Py_ssize_t first, Py_ssize_t step) noexcept
    @cython.locals(saved=cnp.ndarray, size=Py_ssize_t, fits=bint, i=Py_ssize_t)
    cdef int load_sums(self, data, Context context) except -1
    cpdef values(self)
    @cython.locals(theirs=Tallies)
    cpdef void merge(self, other, Recode recode)
    cdef void scale(self, double factor)
    cdef Py_ssize_t cells(self) except -1
    cdef Py_ssize_t most(self, Context context) except -1

@cython.no_gc
cdef class Counts(Tallies):
    cdef Py_ssize_t classes(self) except -1
    cdef double total(self) except? -1
    cdef void read(self, Py_ssize_t code, double total, double* out)
    cdef bint fits(self, double weight) except -1

@cython.no_gc
cdef class BinaryCounts(Counts):
    cdef bint cuts
    cdef double threshold

    cdef Column _predicted(self, Block block, Py_ssize_t start, Py_ssize_t n)
    cdef Py_ssize_t span(self) except -1
    cdef void store(self, double* cells, Py_ssize_t at) noexcept
    cdef void fetch(self, double* cells, Py_ssize_t at) noexcept
    @cython.locals(at=Py_ssize_t, cell=int64_t)
    cdef int scatter(self, Block block, Py_ssize_t start, Py_ssize_t n, double* cells, int64_t* rows) except -1
    cdef bint fits(self, double weight) except -1
    cdef void clear(self)
    @cython.locals(at=Py_ssize_t, table=int64_t[8], y=p_int64, p=p_int64)
    cdef int fold(self, Block block, Py_ssize_t start, Py_ssize_t stop) except -1
    cdef int add_pair(self, int64_t truth, int64_t pred_code, double weight) except -1
    cdef Py_ssize_t classes(self) except -1
    cdef double total(self) except? -1
    cdef void read(self, Py_ssize_t code, double total, double* out)
    cdef Py_ssize_t most(self, Context context) except -1

@cython.no_gc
cdef class ClassCounts(Counts):
    cdef void clear(self)
    cdef int reserve(self, Block block, Py_ssize_t start, Py_ssize_t stop, bint weighted) except -1
    @cython.locals(theirs=Tallies)
    cdef int reserve_for(self, other, Recode recode) except -1
    @cython.locals(wrong=int, highest=int64_t)
    cdef int add_pairs(self, Block block, int64_t* codes, Py_ssize_t start, int64_t* pred_code, Py_ssize_t at, Py_ssize_t n) except -1
    @cython.locals(wrong=int)
    cdef int add_pair(self, int64_t truth, int64_t pred_code, double weight) except -1
    @cython.locals(theirs=Tallies)
    cpdef void merge(self, other, Recode recode)
    cdef Py_ssize_t classes(self) except -1
    @cython.locals(total=double[2])
    cdef double total(self) except? -1
    cdef void read(self, Py_ssize_t code, double total, double* out)
    @cython.locals(sums=double[4], kind=int, own=double)
    cdef double _among_others(self, Py_ssize_t code, double fp, double fn) except? -1
    cdef Py_ssize_t most(self, Context context) except -1
    cdef bint fits(self, double weight) except -1
