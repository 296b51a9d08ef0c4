from cpython.list cimport PyList_GET_ITEM
from libc.stdint cimport int64_t

from streameval.rows.block cimport Block, Column
from streameval.rows.fields cimport Field

cdef inline double* f64(Block block, Field field) noexcept:
    return (<Column>PyList_GET_ITEM(block.slots, field.slot)).f64

cdef inline int64_t* i64(Block block, Field field) noexcept:
    return (<Column>PyList_GET_ITEM(block.slots, field.slot)).i64
