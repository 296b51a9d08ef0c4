cimport cython

from streameval.join cimport _row, ids, table as tables
from streameval.join.matching cimport Matcher
from streameval.join.table cimport Table
from streameval.rows.context cimport Context

@cython.locals(side=int)
cdef dict dump(Table table)
cdef invalid(error)
cdef tuple load_counts(data)
@cython.locals(matcher=Matcher)
cdef Matcher load(data, double ttl, bint holds, Context context)
@cython.locals(side=int)
cdef void _load_cells(Table table, data, flags, double latest)
@cython.locals(side=int, slot=Py_ssize_t)
cdef void _load_objects(Table table, data, flags, Context context)
