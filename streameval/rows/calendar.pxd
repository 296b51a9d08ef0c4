cimport cython
from libc cimport math

from streameval cimport native

cdef double DAY, MONTH

@cython.locals(year=double, since_march=double, leap_days=double, days=double)
cpdef double month_start(double month) noexcept
@cython.locals(month=double)
cpdef double month_of(double local) noexcept

@cython.final
cdef class Calendar:
    cdef object table
    cdef double step, origin
    cdef bint monthly
    cdef Py_ssize_t size
    cdef double* starts
    cdef double* changes
    cdef double* offsets
    cdef double* ends

    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t)
    cdef Py_ssize_t _passed(self, double* edges, double time) noexcept
    @cython.locals(i=Py_ssize_t, local=double)
    cdef double pane(self, double t) noexcept
    @cython.locals(i=Py_ssize_t, local=double)
    cdef double start(self, double pane) noexcept
