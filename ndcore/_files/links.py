"""Symbolic links, and the cache of Hugging Face's hub, whose snapshots are made of them.

There ``REPO/snapshots/REVISION/NAME`` links to ``REPO/blobs/HASH``, which several revisions share,
and which may link on to the ``blobs`` of the whole cache.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

_MAX_LINKS = 40


def hops(path: str) -> Iterator[str]:
    """The path, and then each that its links lead to, in folders that are named without links."""
    for _ in range(_MAX_LINKS):
        folder, name = os.path.split(path)
        path = os.path.join(os.path.realpath(folder), name)
        yield path
        if not os.path.islink(path):
            return
        path = os.path.join(os.path.dirname(path), os.readlink(path))


def file_to_replace(route: Sequence[str]) -> str:
    """Where a path's hops end; but a link to a hub's blob is itself replaced, to spare the blob."""
    chosen, *onward = route
    for hop in onward:
        folder = Path(hop).parent
        if folder.name == "blobs" and folder.with_name("snapshots").is_dir():
            break
        chosen = hop
    return chosen


def is_followed(path: str, folder: str) -> bool:
    """Whether a path in a folder leads to content of that folder, which may then be copied."""
    root, target = Path(os.path.realpath(folder)), Path(os.path.realpath(path))
    if target.is_relative_to(root):
        return ".git" not in target.relative_to(root).parts
    repositories = [parent.parent for parent in root.parents if parent.name == "snapshots"]
    # These are not resolved: a ``blobs`` that is itself a link could lead to anybody's files.
    stores = [each / "blobs" for repo in repositories for each in (repo, repo.parent)]
    return any(map(target.is_relative_to, stores))
