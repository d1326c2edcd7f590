"""The parameters of a DL4J model, by name. The readers are imported on first use."""

from __future__ import annotations

from ndcore._core.dtypes import Array
from ndcore._core.locks import IMPORT_LOCK
from ndcore._files.functions import File

__all__ = ["load_parameters"]


def load_parameters(file: File) -> dict[str, Array]:
    """The parameters in a DL4J model archive, under the names and shapes of ``paramTable()``.

    A name is the layer's position in a stack, or its name in a graph, then the parameter's, as in
    ``"0_W"``. The arrays are writable and in C order, and are listed as they are stored. A layer of
    an unknown type, or sizes that do not add up to what is stored, raise ``FileFormatError``.
    """
    with IMPORT_LOCK:
        from ndcore._files.formats.dl4j.reading import read_parameters
        from ndcore._files.source import open_source

    with open_source(file) as source:
        return read_parameters(source)
