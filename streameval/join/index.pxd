cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.join cimport _row

@cython.final
cdef class Index:
    cdef cnp.ndarray array
    cdef int64_t* cells
    cdef Py_ssize_t size, last
    cdef int shift

    cdef void _hold(self, cnp.ndarray array, int bits)
    @cython.locals(bits=int, places=Py_ssize_t, shift=int, new=Py_ssize_t)
    cdef void reserve(self, Py_ssize_t n)
