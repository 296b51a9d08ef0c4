cimport cython
cimport numpy as cnp
from libc cimport math
from libc.stdint cimport int64_t

from streameval cimport native

cdef Py_ssize_t CAPACITY, STEP, VECTOR_FROM
cdef dict _layouts

cdef class Block

@cython.final
cdef class Column:
    cdef readonly cnp.ndarray array
    cdef readonly cnp.ndarray lender
    cdef double* f64
    cdef int64_t* i64
    cdef Column next

    cdef void own(self) noexcept
    cdef void borrow(self, cnp.ndarray array, Py_ssize_t start) noexcept
    cdef void log(self, Py_ssize_t n)
    cdef void log1p(self, Py_ssize_t n)
    cdef void exp(self, Py_ssize_t n)
    cdef void expm1(self, Py_ssize_t n)
    cdef void _apply(self, function, Py_ssize_t n)

@cython.final
cdef class Layout:
    cdef readonly tuple names
    cdef readonly Py_ssize_t losses
    cdef Block spare

    @cython.locals(block=Block)
    cdef Block take(self, Py_ssize_t rows)
    @cython.locals(column=Column)
    cdef void give(self, Block block)

cpdef Layout layout_of(needs, losses)

@cython.final
cdef class Block:
    cdef Layout layout
    cdef Block next
    cdef readonly Py_ssize_t capacity
    cdef Py_ssize_t room
    cdef public Py_ssize_t width
    cdef public bint weighted
    cdef readonly dict columns
    cdef Column first, work, more_work
    cdef Column y, p, w, truth, guess, side, called, chance, square, confidence, hit, rank
    cdef Column t, pane, key, ticket, absent
    cdef list losses, extras
    cdef public object matrix
    cdef cnp.ndarray ones

    @cython.locals(column=Column)
    cdef void _chain(self)
    cdef Column extra(self, Py_ssize_t index)
    cdef void unweight(self)
    cdef void gather(self, Block source, Column rows, Py_ssize_t n)
    cdef void copy_rows(self, Py_ssize_t at, Block source, Py_ssize_t start, Py_ssize_t n)
