cimport cython

from streameval.core.engine cimport Engine
from streameval.join cimport table as tables
from streameval.join.join cimport Join
from streameval.rows cimport scalars

cdef class JoinEngine(Engine):
    @cython.locals(join=Join)
    @cython.final
    cdef int _arrive(self, int side, tuple arguments) except -1
