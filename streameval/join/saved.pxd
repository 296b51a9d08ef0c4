cimport cython

from streameval.join cimport halves as table
from streameval.join.halves cimport Halves
from streameval.rows.context cimport Context

cdef dict dump(Halves halves)
cdef invalid(error)
cdef tuple load_counts(data)
cdef Halves load(data, double ttl, bint holds, Context context)
cdef void _load_objects(Halves halves, data, flags, Context context)
