# What the fused mover keeps in a Job.

cdef struct Fusion:
    int unused
