cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.join cimport _row
from streameval.join.table cimport Table
from streameval.rows cimport scalars

cdef cnp.ndarray FACTORS
cdef int64_t TENTH
cdef object HEX, ESCAPE

cdef plain(value, int digits)
cdef _as_uuid(data)
cdef restored(id)
cdef name_of(id)
@cython.locals(number=int64_t, text=str)
cdef int64_t cell_of(id, Table table) except? -1
@cython.locals(place=Py_ssize_t, total=int64_t, character=Py_UCS4)
cdef int64_t _uuid_cell(str text) except? -1
@cython.locals(start=Py_ssize_t, stop=Py_ssize_t, first=Py_ssize_t, number=int64_t, digit=int64_t, is_usual=bint, large=object)
cdef int64_t _numeral_cell(str text, Table table) except? -1
cdef bint spell_one_uuid(one, other) except -1
cdef void refuse_twins(id, waiting, int side)
