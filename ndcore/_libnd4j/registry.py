"""Ops by name and synonym, and libnd4j's way of calling them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, SupportsIndex

from ndcore._core.errors import ArgumentError, ArgumentTypeError, NdcoreError, UnknownOpError
from ndcore._core.locks import fork_safe_lock
from ndcore._dispatch.calling import in_context
from ndcore._dispatch.devices import described
from ndcore._dispatch.operands import Operand
from ndcore._interop.kinds import ArrayLike, DTypeLike
from ndcore._interop.stores import Unread, is_elsewhere
from ndcore._libnd4j.invocation import read_call
from ndcore._libnd4j.op import Op
from ndcore._libnd4j.shape_info import ShapeInfo, layout_of

_ops: dict[str, Op] = {}
_lock = fork_safe_lock()


def register(op: Op) -> None:
    names = (op.name, *op.synonyms)
    with _lock:
        for name in names:
            if not isinstance(name, str) or not name:
                raise ArgumentTypeError(f"an op's name must be a string, got {name!r}")
            if name in _ops:
                raise ArgumentError(f"the name {name!r} is taken, by op {_ops[name].name}")
        _ops.update(dict.fromkeys(names, op))


class Registry(Mapping[str, Op]):
    """A mapping from each name and synonym to its op.

    >>> nd.registry["zeroslike"].name
    'zeros_as'
    >>> "shape" in nd.registry.without("shape_of")
    False
    """

    def __init__(self, excluded: frozenset[Op] = frozenset()) -> None:
        self._excluded = excluded

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in _ops and _ops[name] not in self._excluded

    def __getitem__(self, name: str) -> Op:
        if name in self:
            return _ops[name]
        if isinstance(name, str) and name in _ops:
            raise UnknownOpError(f"op {name!r} is excluded from this registry")
        from difflib import get_close_matches

        nearest = get_close_matches(str(name)[:100], list(self), n=1, cutoff=0.0)
        hint = f"; the nearest is {nearest[0]!r}" if nearest else ""
        raise UnknownOpError(f"no op is named {name!r}{hint}")

    def __iter__(self) -> Iterator[str]:
        return iter([name for name, op in _ops.copy().items() if op not in self._excluded])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<registry of {len(set(self.values()))} ops>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        # Ops pickle by name, as functions do.
        names = sorted(op.name for op in self._excluded)
        return "registry" if self is registry else (registry.without, tuple(names))

    def without(self, *names: str) -> Registry:
        """A registry that lacks these ops, under all of their names."""
        return Registry(self._excluded | {registry[name] for name in names})

    def execute(
        self,
        name: str,
        inputs: Sequence[ArrayLike],
        *,
        iargs: Sequence[SupportsIndex] = (),
        targs: Sequence[float] = (),
        bargs: Sequence[bool] = (),
        dargs: Sequence[DTypeLike] = (),
        outputs: Sequence[ArrayLike] | None = None,
        inplace: bool = False,
    ) -> list[Any]:
        """Run an op by libnd4j's name and argument encodings, and return its results as a list.

        >>> nd.execute("shape", [np.zeros((2, 3))], iargs=[9])
        [array([2, 3], dtype=int32)]
        """
        op = _ops.get(name) if type(name) is str and not self._excluded else None
        if op is None:
            op = self[name]
        if type(inputs) is not list:
            _require_list(op, inputs, "inputs")
        if outputs is not None:
            _require_list(op, outputs, "outputs")
        try:
            if inplace:
                outputs = _in_place_outputs(op, inputs, outputs)
            call = read_call(inputs, iargs, targs, bargs, dargs, outputs, op._read, False)
            call.given = inputs
            if call.signature not in op._accepted:
                op._check_call(call)
            return op._execute(call, inplace)
        except NdcoreError as error:
            raise in_context(error, op.name, inputs) from error.__cause__

    def infer(
        self,
        name: str,
        inputs: Sequence[ArrayLike | ShapeInfo],
        *,
        iargs: Sequence[SupportsIndex] = (),
        targs: Sequence[float] = (),
        bargs: Sequence[bool] = (),
        dargs: Sequence[DTypeLike] = (),
    ) -> list[ShapeInfo]:
        """The shapes of what ``execute`` would return. An input may be a ``ShapeInfo``, unless the
        op needs its values.

        >>> (info,) = nd.infer("permute", [nd.ShapeInfo((8, 3), "float32")], iargs=[1, 0])
        >>> info.shape
        (3, 8)
        """
        op = _ops.get(name) if type(name) is str and not self._excluded else None
        if op is None:
            op = self[name]
        if type(inputs) is not list:
            _require_list(op, inputs, "inputs")
        try:
            call = read_call(inputs, iargs, targs, bargs, dargs, None, _for_inference, True)
            call.given = inputs
            if call.signature not in op._accepted:
                op._check_call(call)
            return op._infer(call)
        except NdcoreError as error:
            raise in_context(error, op.name, inputs) from error.__cause__


def _require_list(op: Op, arrays: Any, what: str) -> None:
    if not isinstance(arrays, list | tuple):
        raise ArgumentTypeError(
            f"{op.name}: {what} must be a list of arrays, got {type(arrays).__name__}"
        )


def _in_place_outputs(op: Op, inputs: Sequence[Any], outputs: Any) -> Sequence[Any]:
    if not op.inplace:
        raise ArgumentError("cannot run in place")
    if outputs is not None:
        raise ArgumentError("takes either outputs or inplace=True, not both")
    return inputs[: op.num_outputs] if op.num_outputs > 0 else inputs


def _for_inference(value: Any) -> Operand:
    if is_elsewhere(value):
        return Operand(Unread.of(value))
    if not isinstance(value, ShapeInfo):
        return described(value)
    layout = layout_of(value)
    return Operand(layout, layout.letter, layout.shapeless)


registry = Registry()
execute = registry.execute
infer = registry.infer
