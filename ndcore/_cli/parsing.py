"""What the subcommands share for reading their arguments."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import NoReturn

from ndcore._core.dtypes import DType, as_dtype
from ndcore._core.errors import DTypeError

_LONG_OPTION = re.compile(r"--[\w-]+")
_NEGATIVE_VALUE = re.compile(r"-(\.?\d|inf)")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def with_negative_values_attached(words: Sequence[str]) -> list[str]:
    """``--offset -1e-3`` as ``--offset=-1e-3``; argparse would take the value for an option."""
    attached: list[str] = []
    for word in words:
        if attached and _LONG_OPTION.fullmatch(attached[-1]) and _NEGATIVE_VALUE.match(word):
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


def integer_list(text: str) -> tuple[int, ...]:
    """An argument type for integers separated by commas."""
    try:
        return tuple(int(part) for part in text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"needs integers separated by commas, such as 2,0,1; got {text!r}"
        ) from None


def dtype_name(text: str) -> DType:
    """An argument type for a dtype."""
    try:
        return as_dtype(text, keep_order=True)
    except DTypeError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
