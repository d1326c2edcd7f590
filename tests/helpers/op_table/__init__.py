"""The table of ops: one row gives an op its samples, its reference and its failing inputs."""

from op_table import dtype_rows, making_rows, movement_rows, selecting_rows, shape_rows  # noqa: F401
from op_table.row import ROWS as ROWS
