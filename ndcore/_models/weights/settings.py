"""The settings of a quantised format, which are untrusted JSON until they are asked for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from reprlib import Repr
from typing import Any, TypeVar

from ndcore._core.errors import FileFormatError
from ndcore._files.source import file_error

_T = TypeVar("_T")
_MAX_LENGTH = 2**31

_repr = Repr()
_repr.maxstring, _repr.maxlevel = 200, 2
quoted = _repr.repr  # for a name or a value from a file, which may be long or hold an escape


class Settings:
    """One or more JSON objects that describe the same thing, each under the name of its place.

    A null counts as absent. A setting that two places give differently is an error.
    """

    def __init__(self, places: Mapping[str, Mapping[str, Any]]) -> None:
        self.places = places

    def error(self, message: str) -> FileFormatError:
        return file_error(" and ".join(self.places), message)

    def get(self, key: str, *other_spellings: str, default: Any = None) -> Any:
        found = [
            fields[spelling]
            for fields in self.places.values()
            for spelling in (key, *other_spellings)
            if fields.get(spelling) is not None
        ]
        for value in found[1:]:
            if _folded(value) != _folded(found[0]):
                raise self.error(f"{key} is both {quoted(found[0])} and {quoted(value)}")
        return found[0] if found else default

    def choice(
        self, key: str, allowed: Iterable[_T], *other_spellings: str, default: Any = None
    ) -> _T:
        """The allowed value that the setting equals, in upper or lower case."""
        value = self.get(key, *other_spellings, default=default)
        for each in allowed:
            if type(each) is type(value) and _folded(each) == _folded(value):
                return each
        given = "is missing" if value is None else f"{quoted(value)} is not supported"
        known = ", ".join(repr(each) for each in allowed if each is not None)
        raise self.error(f"{key} {given}; it may be {known}")

    def flag(self, key: str, *, default: bool) -> bool:
        return self.choice(key, (False, True), default=default)

    def length(self, key: str, *other_spellings: str, default: int | None = None) -> int:
        """The length of a group, or -1 for a whole axis."""
        value = self.get(key, *other_spellings, default=default)
        if not (is_length(value) or (type(value) is int and value == -1)):
            raise self.error(f"{key} must be a positive integer, or -1; got {quoted(value)}")
        return int(value)

    def lengths(self, key: str, count: int | None = None) -> tuple[int, ...]:
        value = self.get(key)
        if type(value) is not list or not all(map(is_length, value)):
            raise self.error(f"{key} must be a list of positive integers; got {quoted(value)}")
        if count not in (None, len(value)):
            raise self.error(f"{key} must have {count} lengths; got {quoted(value)}")
        return tuple(value)

    def texts(self, key: str) -> list[str]:
        value = self.get(key, default=[])
        if type(value) is not list or any(type(each) is not str for each in value):
            raise self.error(f"{key} must be a list of strings; got {quoted(value)}")
        return value

    def section(self, key: str) -> Settings:
        """The settings of an inner object. They are empty if it is absent."""
        value = self.get(key, default={})
        if type(value) is not dict:
            raise self.error(f"{quoted(key)} must be an object; got {quoted(value)}")
        return Settings({f"{next(iter(self.places))}, {quoted(key)}": value})

    def names(self) -> list[str]:
        return list(dict.fromkeys(key for fields in self.places.values() for key in fields))

    def refuse(self, key: str, reason: str) -> None:
        """Raise unless the setting is absent, false or empty."""
        if self.get(key):
            raise self.error(f"{key} is not supported: {reason}")


def is_length(value: object) -> bool:
    return type(value) is int and 0 < value <= _MAX_LENGTH


def _folded(value: object) -> object:
    return value.lower() if type(value) is str else value
