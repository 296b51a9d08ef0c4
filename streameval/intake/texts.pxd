cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from streameval cimport intrinsics, native
from streameval.intake cimport _memory
from streameval.kernels.threads cimport Job
from streameval.rows cimport intmap

ctypedef int64_t* p_int64
ctypedef uint64_t* p_uint64

cdef Py_ssize_t INLINE, STRIP, TASK, MANY
cdef uint64_t MASK, ODD, OTHER_ODD, SEED, NO_TEXT

@cython.locals(bits=uint64_t)
cdef inline uint64_t mixed(uint64_t head, uint64_t tail) noexcept nogil
@cython.locals(first=uint64_t, tail=uint64_t, i=Py_ssize_t)
cdef inline (uint64_t, uint64_t) _words_of(size_t address, Py_ssize_t size) noexcept nogil

@cython.final
cdef class TextCodes:
    cdef readonly list texts
    cdef list encoded
    cdef cnp.ndarray words, slots
    cdef int shift
    cdef Py_ssize_t last

    @cython.locals(done=Py_ssize_t, step=Py_ssize_t, start=Py_ssize_t, n=Py_ssize_t, job=TextJob)
    cpdef encode(self, column)
    cdef int _make_slots(self, Py_ssize_t bits) except -1
    @cython.locals(slot=Py_ssize_t)
    cdef void _enter(self, Py_ssize_t code) noexcept
    cdef int _add_new(self, TextJob job) except -1
    @cython.locals(address=size_t, size=Py_ssize_t, encoded=bytes, code=Py_ssize_t, head=uint64_t, tail=uint64_t)
    cdef int64_t _add(self, TextJob job, Py_ssize_t row) except -1

cdef class TextJob(Job):
    cdef Py_ssize_t first, n, step, last
    cdef size_t validity, items
    cdef int shift
    cdef bint missed, has_long
    cdef cnp.ndarray buffers
    cdef int64_t* codes
    cdef int64_t* slots
    cdef uint64_t* words
    cdef uint64_t* data

    cdef int aim(self, chunk, Py_ssize_t start, Py_ssize_t n, int64_t* codes) except -1
    cdef void point(self, TextCodes known) noexcept
    @cython.locals(start=Py_ssize_t, stop=Py_ssize_t, end=Py_ssize_t, guessed=bint, i=Py_ssize_t)
    cdef void run(self, Py_ssize_t task, Py_ssize_t seat) noexcept nogil
    @cython.locals(at=p_int64, slots=p_int64, words=p_uint64, head=uint64_t, tail=uint64_t, i=Py_ssize_t)
    cdef void _fetch(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    @cython.locals(codes=p_int64, slots=p_int64, words=p_uint64, code=int64_t, at=int64_t, shift=int, views=size_t, head=uint64_t, tail=uint64_t, i=Py_ssize_t)
    cdef void _guess(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    @cython.final
    @cython.locals(address=size_t, size=Py_ssize_t, head=uint64_t, tail=uint64_t, slot=Py_ssize_t, code=int64_t)
    cdef inline int64_t look_up(self, Py_ssize_t i) noexcept nogil
    @cython.final
    @cython.locals(view=size_t, address=size_t, size=Py_ssize_t)
    cdef inline (uint64_t, uint64_t) words_at(self, Py_ssize_t row) noexcept nogil
    @cython.final
    @cython.locals(at=size_t, data=p_uint64)
    cdef inline (size_t, Py_ssize_t) locate(self, Py_ssize_t row) noexcept nogil
