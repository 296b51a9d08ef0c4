from streameval.rows cimport scalars

cdef object NDARRAY

cdef bint may_hold(data) except -1
cdef new_queue(schema, template)
