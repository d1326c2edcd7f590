# What the movers of the single-loop kernels keep in a Job.

cdef enum:
    AREA_AXES = 3  # pixels, rows and sheets

# A tile is an area: a piece of the axis that is cut, and the whole of those inside it. The job's
# first axis counts the pieces, and its others are those outside the cut.
cdef struct Fusion:
    const FusedKernels* kernels
    PixelLoop loop
    Axis channels
    Axis inner[AREA_AXES]  # of a tile
    int cut
    int64_t last_piece  # its length, which takes in what is left over
    int runs  # that a staged tile makes in the target; 0 if tiles are not staged
    int64_t pieces[2]  # the sides of a tile, where entries are looked up one at a time
