"""The table of ops: one row gives an op its samples, its reference and its failing inputs."""

from op_table import (  # noqa: F401
    dtype_rows,
    indexing_rows,
    making_rows,
    movement_rows,
    pattern_rows,
    registry_rows,
    resizing_rows,
    selecting_rows,
    shape_rows,
)
from op_table.row import EXECUTE_ROWS as EXECUTE_ROWS
from op_table.row import ROWS as ROWS
