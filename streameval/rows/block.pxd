cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport intrinsics, native
from streameval.kernels cimport elementary, sums
from streameval.rows.fields cimport Field

cdef Py_ssize_t CAPACITY, STEP
cdef dict _layouts

cdef cnp.ndarray _aligned_zeros(Py_ssize_t n)

cdef class Block

@cython.final
cdef class Column:
    cdef readonly cnp.ndarray array
    cdef readonly cnp.ndarray lender
    cdef double* f64
    cdef int64_t* i64
    cdef Column next
    cdef bint shared

    cdef void own(self) noexcept
    @cython.locals(singles=cython.p_float)
    cdef bint take_floats(self, cnp.ndarray array) noexcept
    cdef void keep(self, Py_ssize_t n) noexcept
    cdef void borrow(self, cnp.ndarray array, Py_ssize_t start) noexcept
    cdef void swap(self, Column other) noexcept
    cdef void log(self, Py_ssize_t n) noexcept
    cdef void log1p(self, Py_ssize_t n) noexcept
    cdef void exp(self, Py_ssize_t n) noexcept

@cython.final
cdef class Layout:
    cdef readonly tuple fields
    cdef Block spare
    cdef bint stocked

    @cython.locals(block=Block)
    cdef int stock(self) except -1
    @cython.locals(block=Block)
    cdef Block take(self, Py_ssize_t rows)
    @cython.locals(column=Column)
    cdef void give(self, Block block)

cpdef Layout layout_of(fields)

@cython.final
cdef class Block:
    cdef readonly Layout layout
    cdef Block next
    cdef readonly Py_ssize_t capacity
    cdef Py_ssize_t room
    cdef public Py_ssize_t width
    cdef public bint weighted
    cdef Column first, work, more_work
    cdef Column y, p, w, t, pane, key, row_seed, absent
    cdef list slots, extras, everything
    cdef readonly dict wide
    cdef cnp.ndarray ones

    @cython.locals(column=Column, field=Field)
    cdef void _chain(self)
    @cython.locals(column=Column)
    cpdef Column column(self, Field field)
    cdef Column like(self, Block other, Column column)
    cdef int _add(self, Field field) except -1
    cdef Column extra(self, Py_ssize_t index)
    cdef Column _new_column(self)
    cpdef void hold(self, Field field, values)
    @cython.locals(one=Field, other=Field)
    cdef void swap(self, tuple pairs)
    cdef void unweight(self)
    cdef void gather(self, Block source, Column rows, Py_ssize_t n)
    cdef void copy_rows(self, Py_ssize_t at, Block source, Py_ssize_t start, Py_ssize_t n)
    cdef void widen(self, Block source)
