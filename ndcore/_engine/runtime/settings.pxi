# The thread count and the tuning, as Python sets them.

cdef extern from "simd/cpu.h":
    const char* ndcore_cpu_kind()

cdef str tuning_name


def set_threads(int64_t count, /):
    shared_swap(&thread_limit, max(1, min(count, MAX_THREADS)))


def forget_threads():
    forget_pool()


def tuning():
    return tuning_name


def tunings():
    return [TUNINGS[k].name.decode() for k in range(TUNING_COUNT)]


def use_tuning(name, /):
    global thresholds, tuning_name
    thresholds, tuning_name = TUNINGS[<int>tunings().index(name)].thresholds, name


def get_thresholds():
    return thresholds


def set_thresholds(changes, /):
    global thresholds
    thresholds = get_thresholds() | changes


use_tuning(ndcore_cpu_kind().decode())
