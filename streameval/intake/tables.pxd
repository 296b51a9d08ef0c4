cimport cython
cimport numpy as cnp

from streameval.intake.batch cimport Batch
from streameval.intake.mask cimport RowMask
from streameval.intake.scores cimport Scores
from streameval.intake.source cimport Source
from streameval.rows cimport block as blocks
from streameval.rows.block cimport Block, Column
from streameval.rows.fields cimport Field

@cython.locals(y=Source, p=Source)
cdef void name_columns(Batch batch, Py_ssize_t width)
cdef Source unpacked(Batch batch, Source source)
cdef shown(Batch batch, Source source, Py_ssize_t row)
@cython.locals(numeric=bint)
cdef cnp.ndarray table_of(Source source, RowMask mask, Py_ssize_t width)
cdef int drop_padding(Batch batch, RowMask mask, tuple ignored) except -1
cdef int reject_rows(valid, Source source, RowMask mask, flaw) except -1
cdef int hold_truths(Block block, cnp.ndarray truths) except -1
@cython.locals(n=Py_ssize_t)
cdef int hold_cells(Scores kind, Block block, cnp.ndarray scores, cnp.ndarray sides) except -1
cdef _values(Block block, Field field)
