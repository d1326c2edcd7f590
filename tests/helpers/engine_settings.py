"""Forcing the compiled engine down the paths that only large arrays or other CPUs take."""

from contextlib import contextmanager

import ndcore as nd
from ndcore._backends.selection import compiled
from ndcore._core import plan_cache

SIMD_LEVELS = compiled.simd_levels() if compiled else ["portable"]

# Small enough that an array of a few hundred elements is cut into tiles, streamed and shared out.
LOWERED = {
    "plain_elements": 0,
    "tile_bytes": 1024,
    "stream_bytes": 0,
    "ordered_stream_bytes": 0,
    "thread_bytes": 64,
}


@contextmanager
def engine_settings(simd=None, threads=1, lowered=False):
    previous_threads = nd.get_num_threads()
    nd.set_num_threads(threads)
    if compiled:
        previous_simd, previous_thresholds = compiled.simd_level(), compiled.get_thresholds()
        compiled.cap_simd(simd or previous_simd)
        compiled.set_thresholds(LOWERED if lowered else {})
    plan_cache.clear()
    try:
        yield
    finally:
        nd.set_num_threads(previous_threads)
        if compiled:
            compiled.cap_simd(previous_simd)
            compiled.set_thresholds(previous_thresholds)
        plan_cache.clear()
