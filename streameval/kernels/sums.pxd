cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport intrinsics, kernels
from streameval.intrinsics cimport label, real

cdef inline double _joined(double* lanes) noexcept nogil
@cython.locals(lanes=double[32], result=double)
cdef double total(real* x, Py_ssize_t n) noexcept nogil
@cython.locals(lanes=double[32], result=double, wide=double)
cdef double dot(real* x, real* w, Py_ssize_t n) noexcept nogil
cdef void add_rows(double* x, Py_ssize_t n, Py_ssize_t width, double* out) noexcept nogil
@cython.locals(top=int64_t, pattern=int64_t)
cdef double largest(double* x, double* w, Py_ssize_t n) noexcept nogil
@cython.locals(lanes=double[32], squares=double[32], gap=double)
cdef void _deviations(double* x, double* w, Py_ssize_t n, double centre, double* out) noexcept nogil
@cython.locals(lanes=double[32])
cdef double _products(double* x, double x_centre, double* z, double z_centre, double* w, Py_ssize_t n) noexcept nogil
@cython.locals(first=Py_ssize_t, sample=Py_ssize_t, centre=double, offset=double, spread=double, both=double[2], gaps=double, squares=double)
cdef void moments(double* x, double* w, Py_ssize_t n, double weight, double* out) noexcept nogil
@cython.locals(second=double[4], around=double)
cdef void co_moments(double* x, double* z, double* w, Py_ssize_t n, double weight, double* out) noexcept nogil
@cython.locals(lanes=double[32], result=double)
cdef double total_size(real* x, real* other, Py_ssize_t n) noexcept nogil
@cython.locals(outside=int64_t)
cdef bint all_within(real* x, Py_ssize_t n, double low, double high) noexcept nogil
cdef void widen(real* x, Py_ssize_t n, double* out) noexcept nogil
@cython.locals(top=int64_t)
cdef int64_t highest(int64_t* labels, Py_ssize_t n) noexcept nogil
cdef void gather(real* x, Py_ssize_t step, Py_ssize_t n, double* out) noexcept nogil
@cython.locals(signs=int64_t, equal=int64_t, last=int64_t, truth=int64_t, prediction=int64_t)
cdef bint count_equal(label* y, label* p, Py_ssize_t n, int64_t size, int64_t* table) noexcept nogil
@cython.locals(signs=int64_t, last=int64_t, code=int64_t)
cdef bint copy_codes(int64_t* labels, int64_t* codes, Py_ssize_t n, int64_t size) noexcept nogil
@cython.locals(others=int64_t, x=double, shifted=double, limit=double)
cdef bint copy_whole_codes(double* labels, int64_t* codes, Py_ssize_t n, int64_t size) noexcept nogil
@cython.locals(seen=int64_t, actual=int64_t, predicted=int64_t, both=int64_t, truth=int64_t, prediction=int64_t, last=int64_t)
cdef bint count_pairs(label* y, label* p, Py_ssize_t n, int shift, int64_t* cells, int64_t* table) noexcept nogil
