cimport cython
cimport numpy as cnp

from streameval cimport native
from streameval.join cimport halves as table
from streameval.join.halves cimport Halves
from streameval.rows cimport scalars

cdef values_of(Halves halves, cnp.ndarray slots, default)
cdef list batches(Halves halves, predictions, labels, schema, default, key_names)
cdef list _objects(Halves halves, int which, cnp.ndarray slots)
cdef tuple sides(Halves halves, cnp.ndarray slots)
