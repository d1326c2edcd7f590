"""Ops on arrays that are not in memory. The modules here are imported when the first one comes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ndcore._dispatch.calling import detours, run
from ndcore._dispatch.planner import Planner
from ndcore._interop.importing import is_dask_array
from ndcore._interop.stores import is_elsewhere, is_store, stand_in


def _elsewhere(planner: Planner, arrays: Sequence[Any], args: tuple[Any, ...], out: Any) -> Any:
    inputs = (*arrays[0], *arrays[1:]) if planner.takes_list else arrays
    if not any(map(is_elsewhere, inputs)) and not is_store(out):
        return NotImplemented
    if planner.traits.get("reads_only_shapes"):
        if not any(map(is_elsewhere, inputs)):
            return NotImplemented
        described = [stand_in(each) if is_elsewhere(each) else each for each in inputs]
        return run(planner, described, args, None if out is None else [out])
    if any(map(is_dask_array, inputs)):
        from ndcore._ops.lazy.forms import lazily

        return lazily(planner, arrays, args, out)
    from ndcore._ops.lazy.with_stores import with_stores

    return with_stores(planner, arrays, args, out)


detours.append(_elsewhere)
