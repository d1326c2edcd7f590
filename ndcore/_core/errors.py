"""The errors: each is an ``NdcoreError`` and the built-in class that a NumPy user would catch."""

from numpy.exceptions import AxisError as _NumPyAxisError


class NdcoreError(Exception):
    """Base of every ndcore error. ``status`` is libnd4j's status code."""

    status: int = 50  # KERNEL_FAILURE

    def __str__(self) -> str:
        # KeyError would put the message in quotes, and NumPy's AxisError keeps a copy of its own.
        return Exception.__str__(self)


class ArgumentError(NdcoreError, ValueError):
    """An argument has a value that the op cannot use."""

    status = 34  # BAD_ARGUMENTS


class ArgumentTypeError(ArgumentError, TypeError):
    """An argument is the wrong kind of object."""


class ArityError(ArgumentTypeError):
    """An op got too few inputs or arguments."""

    status = 20  # VALIDATION


class ShapeError(NdcoreError, ValueError):
    """A shape is invalid, or does not fit another."""

    status = 2  # BAD_SHAPE


class DTypeError(NdcoreError, TypeError):
    """A dtype is not one that the op allows."""

    status = 20  # VALIDATION


class OutputError(NdcoreError, ValueError):
    """An array cannot be written to."""

    status = 5  # BAD_OUTPUT


class BoundsError(NdcoreError, IndexError):
    """An index is out of range."""

    status = 1  # BAD_INPUT


class ExtentError(BoundsError, ValueError):
    """A range of elements does not fit its buffer."""

    status = 31  # BAD_LENGTH


class AxisError(NdcoreError, _NumPyAxisError):
    """An axis is out of range. Both a ``ValueError`` and an ``IndexError``."""

    status = 32  # BAD_DIMENSIONS


class UnknownOpError(NdcoreError, KeyError):
    """No op has this name."""

    status = 1  # BAD_INPUT


class ExchangeError(NdcoreError, BufferError, TypeError, ValueError):
    """An array's memory cannot be shared with ndcore, or by it."""

    status = 1  # BAD_INPUT


class FileFormatError(NdcoreError, ValueError):
    """A file is damaged, foreign, or past a limit."""

    status = 1  # BAD_INPUT


class BackendError(NdcoreError, RuntimeError, ImportError):
    """The compiled backend was asked for, and is not installed."""
