cimport cython
from libc cimport math
from numpy cimport floating, generic, integer

from streameval cimport native

cdef double NAN
cdef object EPOCH, FLOAT64, NUMPY_BOOL, DURATION, NOT_GIVEN
cdef tuple NOT_NUMBERS, NULL_TYPES

cdef bint is_plain(value) except -1
@cython.locals(small=Py_ssize_t, real=double)
cdef double plain_number(value) except? -1
cpdef double number(value) except? -1
cpdef unwrapped(value)
cdef bint is_missing(value) except -1
cdef double plain_seconds(value) except? -1
cpdef double seconds(value) except? -1
cpdef zoneless(value)
cpdef double seconds_in(value, zone) except? -1
cpdef as_text(value)
cpdef label(value)
@cython.locals(real=double)
cpdef key(value)
