cdef extern from *:
    # Cython's macro for dict displays, which falls back to a plain dict where it must.
    dict with_room "__Pyx_PyDict_NewPresized" (Py_ssize_t size)
