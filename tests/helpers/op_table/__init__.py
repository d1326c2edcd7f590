"""The table of ops: one row gives an op its samples, its reference and its failing inputs."""

from op_table import (  # noqa: F401
    dtype_rows,
    making_rows,
    movement_rows,
    pattern_rows,
    resizing_rows,
    selecting_rows,
    shape_rows,
)
from op_table.row import ROWS as ROWS
