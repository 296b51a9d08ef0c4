cimport cython
from libc.stdint cimport int64_t

@cython.locals(row=int64_t, signs=int64_t, last=int64_t)
cdef bint locate(int64_t* rows, int64_t* places, Py_ssize_t n, int64_t size, int64_t stride) noexcept nogil
