cimport cython
cimport numpy as cnp
from libc cimport math

from streameval cimport native

cdef object MAX_COUNT, MISSING, FROM_BUFFER
cdef bint SWAPS_BYTES

cpdef void require(bint holds, what)
@cython.locals(plain=dict)
cdef _entry(data, name)
cpdef field(data, name, kind)
cpdef write_real(double value)
cpdef read_real(value)
cpdef list write_sum(list pair)
@cython.locals(saved=list)
cpdef list read_sum(data, name)
@cython.locals(values=cnp.ndarray, missing=bint)
cpdef read_array(data, name, dtype)
cpdef as_json(data)
