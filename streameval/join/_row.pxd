from libc.stdint cimport int64_t

from streameval cimport native

cdef enum:
    PREDICTION = 0, LABEL = 1
    ID = 0, TIME = 1, VALUE = 3, FLAGS = 5, CELLS = 6
    HAS = 1, OBJECT = 4, STAGED = 1024, ID_OBJECT = 16, OPEN = 32
    READY = 64, LATE = 128, OVERDUE = 256, GONE = 512, FLAG_BITS = 12
    IDS = 0, VALUES = 1, KEYS = 3, EXTRAS = 4, LISTS = 5, PAGE_BITS = 10
    INBOX = 128, INTEGERS = 1, NUMERALS = 2, MIXED = 3
    TAG_BITS = 35, SLOT_BITS = 28, SLOTS = 268435455

cdef extern from "Python.h":
    long long PyLong_AsLongLongAndOverflow(object number, int* overflow) noexcept
    void** PySequence_Fast_ITEMS(object items) noexcept

cdef inline bint fits(id) noexcept:
    cdef int overflow = 1
    if type(id) is int:
        PyLong_AsLongLongAndOverflow(id, &overflow)
    return not overflow

cdef inline void prefetch_item(items, Py_ssize_t at) noexcept:
    native.prefetch(<int64_t*>(PySequence_Fast_ITEMS(items) + at), 0)
