"""Whether two stores, or a store and an array, may be two handles on the same elements."""

from __future__ import annotations

import os
import sys
from typing import Any, NamedTuple

import numpy as np

from ndcore._core.address_space import file_id
from ndcore._core.import_hooks import is_instance
from ndcore._core.memory import mapping_of
from ndcore._interop.stores import Store


class _Place(NamedTuple):
    """Any two handles on one array agree on each field that is known for both."""

    file: object = None  # a device and an inode, or _MEMORY
    library: str | None = None
    member: object = None  # tells the arrays of that library apart


_MEMORY = "memory"


def may_be_one(first: Any, second: Any) -> bool:
    """True unless it can be ruled out. Each is a ``Store`` or an ndarray."""
    a, b = _place_of(first), _place_of(second)
    if a.file and b.file and a.file != b.file:
        return False
    if _MEMORY in (a.file, b.file) and (a.library or b.library):
        return False
    return a.library != b.library or a.member == b.member


def is_same_array(first: Any, second: Any) -> bool:
    """Whether each element of one is surely the element at the same position of the other."""
    if type(first) is not Store or type(second) is not Store:
        return False
    a, b = first.handle, second.handle
    return a is b or (all(is_instance(each, "h5py", "Dataset") for each in (a, b)) and a == b)


def _place_of(array: Any) -> _Place:
    if isinstance(array, np.ndarray):
        mapping = mapping_of(array)
        return _Place(_MEMORY if mapping is None else mapping.file)
    handle = array.handle
    if is_instance(handle, "h5py", "Dataset"):
        return _place_in_hdf5(handle)
    if is_instance(handle, "zarr", "Array"):
        return _Place(_folder_of_zarr(handle), "zarr", (handle.dtype, Store(handle).chunks))
    if is_instance(handle, "netCDF4", "Variable"):
        group = handle.group()
        return _Place(file_id(group.filepath()), "netCDF4", (group.path, handle.name))
    return _Place(file_id(getattr(handle, "file_like", None)))  # nibabel's name for its path


def _place_in_hdf5(dataset: Any) -> _Place:
    if dataset.is_virtual or dataset.external:  # Its elements lie in other datasets or files.
        return _Place()
    file = dataset.file
    descriptor = file.id.get_vfd_handle() if file.driver == "sec2" else None
    address = sys.modules["h5py"].h5o.get_info(dataset.id).addr
    return _Place(file_id(descriptor), "h5py", address)


def _folder_of_zarr(array: Any) -> object:
    if not is_instance(array.store, "zarr.storage", "LocalStore"):
        return None
    return file_id(os.path.join(array.store.root, array.path))
