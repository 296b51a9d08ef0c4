cimport cython
from libc.stdint cimport int64_t

from streameval.kernels cimport sums
from streameval.rows.block cimport Block, Column
from streameval.intake.source cimport Source

cdef double LARGEST
cdef int64_t ABSENT, INVALID

cdef bint all_within(double* x, Py_ssize_t n, double low, double high) noexcept

@cython.final
cdef class RowMask:
    cdef Column marks
    cdef Source culprit
    cdef object flaw
    cdef list deferred
    cdef bint defers
    cdef Py_ssize_t start, width, n, marked, faults, first

    cdef void begin(self, Block block, Py_ssize_t start, Py_ssize_t n, bint defers)
    cdef bint is_out(self, Py_ssize_t row) noexcept
    cdef bint drop(self, Py_ssize_t row) noexcept
    cdef void drop_equal(self, Column column, double value) noexcept
    @cython.locals(signs=int64_t, all_in=bint)
    cdef bint hides_gaps(self, Column codes) noexcept
    cdef void reject(self, Py_ssize_t row, Source source, flaw) noexcept
    cdef bint passes(self, Column column, double low, double high) noexcept
    cdef bint both_pass(self, Column one, Column other) noexcept
    cdef int read_numbers(self, Source source, Column column, allowed) except -1
    @cython.locals(low=double, high=double)
    cdef void check(self, Column column, Source source, allowed)
    @cython.locals(start=Py_ssize_t, kept=Py_ssize_t, out=Py_ssize_t, any_out=bint)
    cdef Py_ssize_t remove(self, Block block) except -1
    cdef void _zero_absent(self, Block block, Py_ssize_t n) noexcept
