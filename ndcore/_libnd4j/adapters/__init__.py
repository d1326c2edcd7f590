"""Each built-in op under libnd4j's name: its declaration, its argument encoding and its quirks."""

from ndcore._libnd4j.adapters import (  # noqa: F401
    bands,
    indexing,
    joining,
    making,
    moving,
    questions,
    ranges,
    reshaping,
    windows,
)
