"""einops's notation for axes: parsing a pattern, and naming axes by it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from ndcore._core.arguments import one_axis, shown
from ndcore._core.errors import ArgumentError, ArgumentTypeError, NdcoreError, ShapeError
from ndcore._core.layout import Shape

ELLIPSIS = "..."

Group: TypeAlias = tuple[str, ...]  # the names on one axis, the slowest first


class Pattern(NamedTuple):
    """A number on the right, and each axis of an ellipsis, gets a name that is no identifier."""

    left: tuple[Group, ...]
    right: tuple[Group, ...]
    names: frozenset[str]  # as written
    counts: tuple[tuple[str, int], ...]  # the numbers on the right

    def for_rank(self, rank: int) -> Pattern:
        """With the ellipsis spelled out."""
        written = len(self.left) - ((ELLIPSIS,) in self.left)
        if rank < written or (rank > written and written == len(self.left)):
            least = "at least " * (written < len(self.left))
            raise ShapeError(f"the left side has {least}{written} axes, the input has {rank}")
        hidden = [f"{ELLIPSIS}{k}" for k in range(rank - written)]
        return self._replace(left=_spelled(self.left, hidden), right=_spelled(self.right, hidden))


def _spelled(side: Sequence[Group], hidden: Sequence[str]) -> tuple[Group, ...]:
    groups: list[Group] = []
    for group in side:
        if group == (ELLIPSIS,):
            groups += [(name,) for name in hidden]
        else:
            groups.append(flat([hidden if name == _GROUPED else [name] for name in group]))
    return tuple(groups)


_GROUPED = "(...)"  # an ellipsis inside parentheses, whose axes become one


def flat(groups: Iterable[Sequence[str]]) -> Group:
    return tuple(name for group in groups for name in group)


def parsed(pattern: object) -> Pattern:
    if not isinstance(pattern, str):
        raise ArgumentTypeError(f"the pattern must be a string, got {shown(pattern)}")
    return _parse(pattern)


@lru_cache(maxsize=512)
def _parse(pattern: str) -> Pattern:
    if pattern.count("->") != 1:
        raise ArgumentError("a pattern has one '->'")
    counts: dict[str, int] = {}
    left_text, right_text = pattern.split("->")
    left = _side(left_text, counts)
    if counts:
        raise ArgumentError("a number above 1 repeats, so it can stand only on the right")
    right = _side(right_text, counts)
    before, after = flat(left), [ELLIPSIS if name == _GROUPED else name for name in flat(right)]
    if _GROUPED in before:
        raise ArgumentError("'...' can stand in parentheses only on the right")
    for names in (before, after):
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ArgumentError(f"{twice!r} stands twice on one side")
    if lost := [name for name in before if name not in after]:
        raise ArgumentError(f"{lost[0]!r} is on the left, and not on the right")
    if ELLIPSIS in after and ELLIPSIS not in before:
        raise ArgumentError("'...' is on the right, and not on the left")
    return Pattern(left, right, frozenset(filter(str.isidentifier, after)), tuple(counts.items()))


def _side(text: str, counts: dict[str, int]) -> tuple[Group, ...]:
    groups: list[list[str]] = []
    is_open = False
    for word in re.findall(r"[()]|[^\s()]+", text):
        if word in ("(", ")"):
            if is_open == (word == "("):
                raise ArgumentError("parentheses must pair up, and cannot be nested")
            is_open = word == "("
            groups += [[]] * is_open
            continue
        if not is_open:
            groups.append([])
        if word == ELLIPSIS:
            groups[-1].append(_GROUPED if is_open else ELLIPSIS)
        elif word.isidentifier():
            groups[-1].append(word)
        elif not word.isdecimal() or len(word) > 19 or int(word) == 0:
            raise ArgumentError(f"{shown(word)} is not a name, a number from 1, or '...'")
        elif int(word) > 1:
            groups[-1].append(f"#{len(counts)}")
            counts[groups[-1][-1]] = int(word)
    if is_open:
        raise ArgumentError("parentheses must pair up, and cannot be nested")
    return tuple(map(tuple, groups))


def named_axes(value: object, left: Sequence[Group], what: str) -> list[Group]:
    """The names on each axis of the input that a name, a number, or several of them mean."""
    if value is None:
        return []
    entries = value.split() if isinstance(value, str) else value
    found: list[Group] = []
    for entry in entries if isinstance(entries, list | tuple) else [entries]:
        if not isinstance(entry, str):
            found.append(left[one_axis(entry, len(left))])
        elif entry.isidentifier() and entry in flat(left):
            found.append((entry,))
        else:
            known = ", ".join(filter(str.isidentifier, flat(left)))
            choices = f"the input's axes are {known}" if known else "only a pattern gives names"
            raise ArgumentError(f"{what} names unknown axis {shown(entry)}; {choices}")
    if len(set(flat(found))) < len(flat(found)):
        raise ArgumentError(f"{what} names an axis twice: {shown(value)}")
    return found


def along_axes(along: object, left: Sequence[Group], order: Sequence[str]) -> Shape | None:
    """Where the names on the axis that ``along`` means stand in ``order``."""
    groups = named_axes(along, left, "along")
    if along is not None and len(groups) != 1:
        raise ArgumentError(f"along names one axis, got {shown(along)}")
    return tuple(map(order.index, groups[0])) if groups else None


def with_pattern(error: NdcoreError, pattern: object) -> NdcoreError:
    if isinstance(pattern, str):
        error.args = (f"{error}, in pattern {shown(pattern)}",)
    return error
