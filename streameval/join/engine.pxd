cimport cython

from streameval.core cimport engine
from streameval.core.engine cimport Engine
from streameval.join cimport _row
from streameval.join.join cimport Join
from streameval.rows cimport scalars

cdef class JoinEngine(Engine):
    @cython.locals(join=Join)
    @cython.final
    cdef int _arrive(self, int side, id, value, w, t, by, extras) except -1
