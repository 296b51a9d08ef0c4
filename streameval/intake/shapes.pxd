cimport cython

cpdef tuple without_trailing_one(tuple shape)
cpdef tuple plan(tuple y_shape, tuple p_shape, schema)
