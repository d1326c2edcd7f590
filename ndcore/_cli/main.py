"""Choosing a subcommand, and turning whatever stops it into one line and an exit status."""

from __future__ import annotations

import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

from ndcore import __version__
from ndcore._cli.parsing import Parser, with_negative_values_attached
from ndcore._cli.streams import drop_unwritten, prepare_streams, report
from ndcore._core.errors import NdcoreError

_COMMANDS = {
    "info": "print the version, backend, SIMD level and thread count",
    "ops": "list the ops",
    "show": "print the name, shape, dtype and order of each array in a file",
    "convert": "convert between ND4J, .npy, .npz and safetensors files",
    "convert-model": "convert a model's folder, plain or quantised, to a float dtype or block FP8",
    "bench": "time ndcore beside NumPy and a plain copy",
}
# Shells report a process that a signal ended as 128 plus the signal's number.
_SIGNALLED = 128
_SIGPIPE = 13


def main(argv: Sequence[str] | None = None) -> int:
    words = with_negative_values_attached(sys.argv[1:] if argv is None else argv)
    prepare_streams()
    try:
        with _unwinding_on_termination(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            arguments = _parser(words).parse_args(words)
            status: int | None = arguments.run(arguments)
            sys.stdout.flush()
    except BrokenPipeError:
        return _SIGNALLED + _SIGPIPE
    except KeyboardInterrupt:
        report("interrupted")
        return _SIGNALLED + signal.SIGINT
    except (NdcoreError, OSError, MemoryError) as error:
        report(_cause(error))
        return 1
    finally:
        drop_unwritten()
    return status or 0


def _parser(words: Sequence[str]) -> Parser:
    parser = Parser(prog="ndcore", description="Inspect and convert files of arrays.")
    parser.add_argument("--version", action="version", version=f"ndcore {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in words[:1]:  # so that no command pays for another's imports
            module = import_module(f"ndcore._cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Make ``kill`` and a closed terminal raise, so that temporary files are removed."""

    def stop(number: int, _: object) -> NoReturn:
        raise SystemExit(_SIGNALLED + number)

    numbers = [
        number
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"out of memory. {error}" if isinstance(error, MemoryError) else str(error)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    report(f"warning: {message}")
