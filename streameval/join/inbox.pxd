cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.join cimport _row
from streameval.join.matching cimport Matcher

@cython.final
cdef class Inbox:
    cdef size_t start, end
    cdef cnp.ndarray array
    cdef int64_t* i64
    cdef double* f64
    cdef list objects

    cdef Inbox copy(self)
    @cython.locals(at=size_t)
    cdef void write(self, int64_t id, name, double t, value, double weight, key, int flags) noexcept
    @cython.locals(position=size_t)
    cdef void prefetch_rows(self, Matcher matcher) noexcept
    cdef inline int _side(self, size_t position) noexcept
    @cython.locals(position=size_t, stop=size_t)
    cdef Py_ssize_t stage_run(self, Matcher matcher) except -1
    @cython.locals(at=size_t)
    cdef inline Py_ssize_t stage(self, size_t position, Matcher matcher) except -2
