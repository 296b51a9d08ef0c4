from streameval.rows.codebook cimport Codebook

cdef class Sides(Codebook):
    cdef object pos_label

    cdef Py_ssize_t room(self) except? -1
    cdef Py_ssize_t new_code(self, label) except -1
    cdef Py_ssize_t stage(self, label) except -1
    cdef _negative(self, list labels)
    cpdef list names(self)
