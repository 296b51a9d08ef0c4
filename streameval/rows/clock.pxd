cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval.rows cimport scalars

cdef double FURTHEST, LAST_PANE, NEVER

@cython.final
cdef class Clock:
    cdef public object wall
    cdef readonly double latest
    cdef readonly bint follows_wall
    cdef double max_ahead, horizon, period, lag, origin
    cdef int64_t count

    cpdef void rewind(self, double latest, bint follows_wall) noexcept
    @cython.locals(index=double)
    cpdef int64_t pane(self, double t) noexcept
    cpdef double pane_start(self, int64_t pane)
    cpdef int64_t last_pane(self, double now) noexcept
    cpdef int64_t first_pane(self, double now) noexcept
    cpdef str flaw(self, double t)
    @cython.locals(wall=double)
    cpdef double now(self) except? -1
    cpdef double reading(self, now) except? -1
