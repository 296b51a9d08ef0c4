cimport cython

from streameval.intake cimport mask as masks, source as sources
from streameval.intake.batch cimport Batch
from streameval.intake.kind cimport Kind
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source
from streameval.rows cimport block as blocks
from streameval.rows.block cimport Block, Column

@cython.locals(column=Column)
cdef Column scratch(Block block, Py_ssize_t index, Py_ssize_t size)
cdef Py_ssize_t place(Source source, RowMask mask, Py_ssize_t row) noexcept
cdef bint is_vector(item) except -1
cdef bint is_nested(Source source) except -1
cpdef bint is_flat(Source source) except -1
cdef Source cut_evenly(Source source, Py_ssize_t n)
@cython.locals(rows=list, i=Py_ssize_t, each=Source)
cdef Source as_vectors(Source source)

cdef class Vectors(Kind):
    @cython.locals(source=Source, size=Py_ssize_t)
    cdef Py_ssize_t most_rows(self, Batch batch) except -1
    cdef Column load(self, Source source, Block block, Py_ssize_t index, RowMask mask)
    @cython.locals(low=double, high=double, i=Py_ssize_t, j=Py_ssize_t)
    cdef int check(self, Source source, Column column, RowMask mask, allowed) except -1
