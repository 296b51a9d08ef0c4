cimport cython
cimport numpy as cnp

from streameval cimport native
from streameval.intake cimport views
from streameval.kernels cimport sums
from streameval.rows cimport intmap
from streameval.rows cimport scalars
from streameval.rows.block cimport Column

cdef Py_ssize_t CONVERT_FROM
cdef object NDARRAY
cdef dict TICKS_PER_SECOND

@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Source:
    cdef readonly str name
    cdef readonly cnp.ndarray values
    cdef readonly list listed
    cdef public list names
    cdef readonly object constant, missing, index
    cdef readonly Py_ssize_t ndim, size
    cdef list categories, parts
    cdef dict memos
    cdef object sparse
    cdef Source inner
    cdef cnp.ndarray offsets
    cdef Py_ssize_t stride
    cdef bint bfloat, is_whole, is_real, from_dicts
    cdef readonly bint ragged

    cdef void _clear(self)
    cdef void hold(self, str name, data)
    cdef void hold_constant(self, value)
    cdef void hold_array(self, cnp.ndarray values)
    @cython.locals(values=object)
    cdef void hold_list(self, list listed)
    cdef void hold_vectors(self, Source inner, Py_ssize_t n, offsets)
    cdef Py_ssize_t offset(self, Py_ssize_t row) noexcept
    cdef Py_ssize_t length(self, Py_ssize_t row) noexcept
    cdef int require_even(self) except -1
    cdef first_present(self)
    cpdef void name_row(self)
    @cython.locals(table=Source)
    cpdef Source as_table(self)
    cdef void reorder(self, list order)
    @cython.locals(values=object)
    cpdef tuple shape(self)
    cpdef void reshape(self, tuple shape)
    cpdef void rearrange(self, function, tuple arguments)
    cdef void _measure(self) noexcept
    cpdef numeric(self)
    cpdef everything(self)
    cdef chunk(self, Py_ssize_t lead, Py_ssize_t start, Py_ssize_t n)
    cdef gaps(self, Py_ssize_t lead, Py_ssize_t start, Py_ssize_t n)
    @cython.locals(items=list)
    cpdef list items(self, Py_ssize_t start, Py_ssize_t n)
    @cython.locals(direct=bint)
    cdef item(self, Py_ssize_t row)
    cpdef bint holds_numbers(self) noexcept
    @cython.locals(singles=cython.p_float)
    cdef void numbers(self, Column column, Py_ssize_t start, Py_ssize_t n, bint times)
    cdef void tokens(self, Column column, Py_ssize_t start, Py_ssize_t n)

cpdef Source source_of(str name, data)

@cython.locals(inner=Py_ssize_t)
cdef rows_of(array, Py_ssize_t lead, Py_ssize_t start, Py_ssize_t stop)
