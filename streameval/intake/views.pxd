cimport cython
cimport numpy as cnp

from streameval cimport native
from streameval.intake cimport tensors
from streameval.rows cimport block as blocks

cdef int OTHER, TENSOR, PANDAS, POLARS, ARROW
cdef object EMPTY, INT64, NDARRAY
cdef dict _libraries

cdef int _library(data) except -1
cdef int _find_library(data) except -1
@cython.locals(array=cnp.ndarray, usual=bint)
cdef bint _is_usual(values) noexcept
@cython.locals(library=int)
cdef viewed(data)
cdef bare(data)
cdef bint have_one_order(one, other) except -1
cdef bint _is_number(kind) noexcept
@cython.locals(values=cnp.ndarray, kind=object)
cdef of_list(list listed)
@cython.locals(library=int, single=bint)
cdef only_item(data, bint surely)
