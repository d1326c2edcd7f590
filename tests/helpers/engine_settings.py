"""Forcing the compiled engine down the paths that only large arrays or other CPUs take."""

from contextlib import contextmanager

import ndcore as nd
from ndcore._backends.selection import compiled
from ndcore._core import plan_cache

SIMD_LEVELS = compiled.simd_levels() if compiled else ["portable"]
TUNINGS = compiled.tunings() if compiled else ["generic"]
NEVER = 2**63 - 1

# Small enough that an array of a few hundred elements is cut into tiles, streamed and shared out.
LOWERED = {
    "plain_elements": 0,
    "tile_bytes": 1024,
    "stream_bytes": 0,
    "ordered_stream_bytes": 0,
    "thread_bytes": 64,
}


@contextmanager
def engine_settings(simd=None, threads=1, lowered=False, tuning="generic"):
    """What a tuning never does, it does not do when lowered either."""
    previous_threads = nd.get_num_threads()
    nd.set_num_threads(threads)
    if compiled:
        previous_simd, previous_tuning = compiled.simd_level(), compiled.tuning()
        compiled.cap_simd(simd or previous_simd)
        compiled.use_tuning(tuning)
        row = compiled.get_thresholds()
        if lowered:
            compiled.set_thresholds({name: n for name, n in LOWERED.items() if row[name] != NEVER})
    plan_cache.clear()
    try:
        yield
    finally:
        nd.set_num_threads(previous_threads)
        if compiled:
            compiled.cap_simd(previous_simd)
            compiled.use_tuning(previous_tuning)
        plan_cache.clear()


# For small arrays: as they are planned by default, and as large ones are under each tuning.
SMALL_TUNINGS = [{}, *({"lowered": True, "tuning": name} for name in TUNINGS)]


def tuning_id(settings):
    return settings.get("tuning", "default")
