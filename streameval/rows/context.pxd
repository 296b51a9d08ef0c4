cimport cython
from libc.stdint cimport int64_t

from streameval.rows cimport recode as recoding
from streameval.rows.clock cimport Clock
from streameval.rows.codebook cimport Codebook
from streameval.rows.keys cimport Keys
from streameval.rows.sides cimport Sides
from streameval.rows.recode cimport Recode

cdef dict NOTHING

@cython.final
cdef class Context:
    cdef readonly object schema
    cdef readonly dict codebooks
    cdef readonly Codebook classes
    cdef readonly Sides sides
    cdef readonly Keys keys
    cdef readonly Clock clock
    cdef Context draft
    cdef readonly bint named
    cdef public int64_t counted, skipped, late, width, stream, drawn
    cdef public tuple key_names, column_names
    cdef public dict facts, streams
    cdef public object shard

    cdef int _take(self, Context other) except -1
    @cython.locals(codebook=Codebook)
    cpdef Context begin(self)
    @cython.locals(codebook=Codebook)
    cpdef void commit(self)
    @cython.locals(codebook=Codebook)
    cdef void adopt(self, Context other)
    cpdef void settle(self, str fact, value)
    cpdef void settle_width(self, int64_t width)
    cdef void settle_key_names(self, tuple names)
    cdef int64_t next_seed(self) except -1
    cdef void _open_stream(self)
    cpdef dict all_streams(self)
    cdef Recode absorb(self, Context other)
    @cython.locals(codebook=Codebook, theirs=Codebook)
    cdef dict learn(self, Context other)
    cdef Recode keep_keys(self, set live)

@cython.locals(codebook=Codebook)
cdef dict _new_codebooks(schema)
