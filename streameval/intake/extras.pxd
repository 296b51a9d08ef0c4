cimport cython
from libc.stdint cimport int64_t

from streameval.intake cimport units
from streameval.intake.forecasts cimport Scales
from streameval.intake.reader cimport Reader
from streameval.rows cimport scalars

@cython.locals(number=int64_t)
cdef bint read_row(Reader reader, y_true, y_pred, w, t, by, dict extras) except -1
@cython.locals(scales=Scales)
cdef int _offer(Reader reader, dict extras) except -1
