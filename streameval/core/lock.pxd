cimport cython

from streameval cimport native

@cython.final
cdef class Process:
    cdef Py_ssize_t commits, forks_waiting, generation
    cdef unsigned long survivor

cdef Process PROCESS

cdef class Lock:
    cdef unsigned long owner
    cdef Py_ssize_t depth, starving, generation
    cdef bint committing

    @cython.final
    cdef void _start_unlocked(self) noexcept
    @cython.final
    cdef int acquire(self, bint to_change) except -1
    @cython.locals(free=bint)
    @cython.final
    cdef inline bint claim(self, unsigned long me) noexcept
    @cython.final
    cdef bint claim_to_commit(self) noexcept
    @cython.locals(tries=Py_ssize_t)
    @cython.final
    cdef void _wait(self, unsigned long me, bint to_change)
    @cython.final
    cdef void release(self) noexcept
    @cython.final
    cdef int begin_commit(self) except -1
    @cython.final
    cdef inline void end_commit(self) noexcept
