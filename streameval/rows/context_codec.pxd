cimport cython

from streameval.rows cimport codec
from streameval.rows.codebook cimport Codebook
from streameval.rows.context cimport Context

@cython.locals(codebook=Codebook)
cpdef dict dump(Context context)
@cython.locals(codebook=Codebook)
cpdef void load(Context context, data)
