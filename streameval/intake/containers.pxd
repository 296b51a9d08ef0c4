cpdef bint on_gpu(data) except -1
