cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.rows.clock cimport Clock
from streameval.rows.codebook cimport Keys, Sides, Codebook

cdef int64_t UNDECIDED, ONE_SCORE, CLASS_SCORES

@cython.final
cdef class Recode:
    cdef cnp.ndarray classes, keys

    cdef int64_t label(self, int64_t code) noexcept
    cdef int64_t key(self, int64_t code) noexcept

cdef Recode SAME

cdef cnp.ndarray admit_all(Codebook table, list labels)

@cython.final
cdef class Context:
    cdef readonly object schema
    cdef readonly Codebook classes
    cdef readonly Sides sides
    cdef readonly Keys keys
    cdef readonly Clock clock
    cdef public int64_t counted, skipped, late
    cdef readonly int64_t form, width
    cdef readonly tuple key_names
    cdef public object shard
    cdef int64_t stream, drawn
    cdef dict streams, saved_streams
    cdef int64_t saved[10]
    cdef double saved_time
    cdef bint named, saved_wall
    cdef tuple saved_names

    cpdef void begin(self)
    cpdef void undo(self)
    cdef void forget_if_unused(self)
    cdef void set_form(self, int64_t form)
    cdef void set_width(self, int64_t width)
    cdef void set_key_names(self, tuple names)
    cdef int64_t ticket(self) except -1
    cdef void _open_stream(self)
    cdef dict _all_streams(self)
    cdef void adopt(self, Context other)
    cdef Recode absorb(self, Context other)
    cdef Recode keep_keys(self, set live)
    cdef void _load_table(self, Codebook table, data, str name)
