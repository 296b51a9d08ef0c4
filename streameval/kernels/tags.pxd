cimport cython
from libc.stdint cimport int64_t

from streameval.intrinsics cimport label

@cython.locals(others=int64_t)
cdef bint all_indicators(double* x, Py_ssize_t n) noexcept nogil
@cython.locals(seen=int64_t, item=int64_t)
cdef bint copy_indicators(label* x, Py_ssize_t n, double* out) noexcept nogil
@cython.locals(start=Py_ssize_t, truth=double, called=double)
cdef void count(double* y, double* p, Py_ssize_t n, double threshold, Py_ssize_t width, double* out) noexcept nogil
