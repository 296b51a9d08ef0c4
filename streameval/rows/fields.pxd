cimport cython

@cython.final
cdef class Field:
    cdef readonly str name, codebook
    cdef readonly double low, high
    cdef readonly bint whole, wide, shared
    cdef readonly Py_ssize_t slot
