cimport cython
from libc cimport math
from libc.stdint cimport int64_t

from streameval.rows cimport _ticks, scalars
from streameval.rows.calendar cimport Calendar

cdef double FURTHEST, LAST_PANE, NEVER, FADED, FORGOTTEN
cdef size_t SYSTEM_TIME
cdef object NOT_A_TIME, AHEAD, NO_WINDOW

@cython.final
cdef class Clock:
    cdef public object wall
    cdef public double latest, earliest
    cdef public bint follows_wall
    cdef double max_ahead, horizon, period, lag, origin, half_life, memory, shortest, stamped, tick
    cdef int64_t count
    cdef Calendar calendar
    cdef object zone

    cdef void adopt(self, Clock other) noexcept
    @cython.locals(shares=bint, tick=double)
    cdef double stamp(self) except? -1
    cdef void note(self, double t) noexcept
    @cython.locals(index=double)
    cpdef int64_t pane(self, double t) noexcept
    cpdef double pane_start(self, int64_t pane)
    cpdef int64_t last_pane(self, double now) noexcept
    cpdef int64_t first_pane(self, double now) noexcept
    cdef double cutoff(self, double now) except? -1
    @cython.locals(too_old=bint)
    cdef bint was_set_back(self, double wall, bint stamping, double memory) noexcept
    cdef void require_present(self, double wall, double memory)
    cdef double plain_time(self, t) except? -1
    cpdef flaw(self, double t)
    @cython.locals(wall=double)
    cpdef double now(self) except? -1
    cpdef double reading(self, now) except? -1
