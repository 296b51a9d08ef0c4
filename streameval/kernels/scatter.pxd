cimport cython
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native
from streameval.intrinsics cimport item

cdef int64_t RUN_BITS, RUN, NO_KEY, AHEAD

@cython.locals(row=int64_t, signs=int64_t, last=int64_t)
cdef bint locate(int64_t* rows, int64_t* places, Py_ssize_t n, int64_t size, int64_t stride) noexcept nogil
@cython.locals(cell=Py_ssize_t)
cdef void fetch_rows(double* cells, int64_t* places, Py_ssize_t n, Py_ssize_t stride) noexcept nogil
@cython.locals(count=Py_ssize_t)
cdef Py_ssize_t pick(int64_t* keys, Py_ssize_t n, int bits, Py_ssize_t share, int64_t* rows) noexcept nogil
cdef void take(item* items, int64_t* rows, Py_ssize_t n, item* out) noexcept nogil
@cython.locals(added=Py_ssize_t, count=Py_ssize_t, rows=Py_ssize_t, row=Py_ssize_t, i=Py_ssize_t, ahead=Py_ssize_t, empty=int64_t, lowest=int64_t, key=int64_t, at=int64_t, held=int64_t, new=int64_t, missed=int64_t)
cdef Py_ssize_t find_counters(int64_t* table, int bits, int64_t wrap, int64_t* keys, Py_ssize_t n, int64_t* found, int64_t* left) noexcept nogil
@cython.locals(opened=int64_t, bits=int64_t, mask=int64_t, at=int64_t, counter=int64_t)
cdef Py_ssize_t join_runs(int64_t* counters, int64_t* found, Py_ssize_t n, Py_ssize_t runs, Py_ssize_t width, int64_t* places, int64_t* firsts) noexcept nogil
cdef void add_terms(double* cells, int64_t* places, double* terms, Py_ssize_t n) noexcept nogil
@cython.locals(at=int64_t, gap=double)
cdef void add_deviations(double* cells, int64_t* places, double* x, Py_ssize_t n) noexcept nogil
