cimport cython
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native

cdef Py_ssize_t SHARED_FROM, SPINS, NEXT_TASK, FINISHED, NEXT_SEAT, ASLEEP

cdef class Job:
    cdef Py_ssize_t tasks, seats, room, number
    cdef bint large
    cdef list held
    cdef object done
    cdef int64_t* counters
    cdef int64_t* begun
    cdef double* scratch

    cdef int plan(self, Py_ssize_t tasks, int64_t cost, Py_ssize_t room) except -1
    cdef void run(self, Py_ssize_t task, Py_ssize_t seat) noexcept nogil
    cdef double* scratch_of(self, Py_ssize_t seat) noexcept nogil
    @cython.locals(spins=Py_ssize_t)
    cdef void finish(self)
    @cython.locals(spins=Py_ssize_t)
    cpdef void help(self)
    @cython.locals(last=bint)
    cdef bint _take_tasks(self) noexcept nogil
