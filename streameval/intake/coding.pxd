cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from streameval cimport native
from streameval.intake.mask cimport RowMask
from streameval.intake.source cimport Source
from streameval.rows cimport intmap
from streameval.kernels cimport sums
from streameval.rows.block cimport Block, Column
from streameval.rows.codebook cimport Codebook
from streameval.rows.keys cimport Keys
from streameval.rows.intmap cimport IntMap

cdef Py_ssize_t HEAD

cdef void read(Codebook codebook, Source source, Column codes, Block block, RowMask mask, bint fill_gaps)
cdef int admit_deferred(Block block, RowMask mask) except -1
@cython.locals(new=object)
cpdef admit_keys(Keys keys, tokens, list categories)
@cython.locals(wholes=IntMap)
cdef bint _translate(Keys keys, list categories, cnp.ndarray tokens, cnp.ndarray codes) except -1
@cython.locals(keys=Keys)
cdef IntMap _memo(Codebook codebook, Source source)
@cython.locals(signs=int64_t, memo=IntMap, items=list, in_order=bint)
cdef bint _look_up(Codebook codebook, Source source, Column column, RowMask mask) except -1
cdef bint _copy_wholes(Source source, Column column, RowMask mask, int64_t size) except -1
@cython.locals(memo=IntMap, as_given=bint)
cdef void _resolve(Codebook codebook, Source source, Column column, Column tokens, RowMask mask, bint add, bint fill_gaps)
@cython.locals(harmless=IntMap, memo=IntMap, own=bint, by_value=bint, items=list)
cdef int _resolve_rows(Codebook codebook, Source source, Column column, Column tokens, RowMask mask, bint add, Py_ssize_t n) except -1
@cython.locals(most=Py_ssize_t, done=bint)
cdef bint _admit_integers(Codebook codebook, Column tokens, Column column, RowMask mask) except -1
cdef Py_ssize_t _consider(Codebook codebook, Source source, value, RowMask mask, Py_ssize_t row, bint add) except -2
@cython.locals(highest=int64_t, stop=int64_t, unseen=int64_t, i=Py_ssize_t, seen=Column)
cdef void _number_in_order(Codebook codebook, Column values, RowMask mask, bint fill_gaps)
