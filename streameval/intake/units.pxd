cimport cython
from libc cimport math
from libc.stdint cimport int64_t, uint64_t

from streameval cimport native
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source
from streameval.rows cimport scalars
from streameval.rows.block cimport Block, Column

cdef uint64_t MASK, ODD_1, ODD_2
cdef int64_t NOT_NEGATIVE, MISSING, INVALID

@cython.locals(bits=uint64_t)
cdef int64_t bucket_of(uint64_t number, uint64_t buckets) noexcept
@cython.locals(whole=int64_t)
cdef int64_t _of_float(double x) except -3
@cython.locals(key=object)
cdef int64_t number_of(unit) except -3
@cython.locals(items=list, code=int64_t, same=bint)
cdef void _numbers(Source source, Column column, Py_ssize_t start, Py_ssize_t n)
@cython.locals(lowest=int64_t)
cdef void read(Source source, Column column, RowMask mask)
@cython.locals(first=Py_ssize_t, i=Py_ssize_t, row=Py_ssize_t)
cdef void deal(Block block, Py_ssize_t n, bint has_units, int64_t position, int64_t buckets) noexcept
