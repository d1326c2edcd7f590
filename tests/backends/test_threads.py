"""The thread count, the pool, and calls from many threads and forked processes."""

import os
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_all_start_methods

import numpy as np
import pytest
from child_process import run_python
from engine_settings import engine_settings

import ndcore as nd
from ndcore._backends import threads

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")

PRELUDE = """
import os, signal, sys, threading, warnings
import numpy as np
import ndcore as nd
warnings.simplefilter("ignore", DeprecationWarning)  # about forking with threads
x = np.arange(1000 * 1000, dtype="f4").reshape(1000, 1000)
def works():
    return np.array_equal(nd.transpose(x), x.T)
def in_child(function):
    child = os.fork()
    if child == 0:
        signal.alarm(120)
        os._exit(int(function()))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
"""


def output_of(program):
    done = run_python("-c", PRELUDE + textwrap.dedent(program))
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def no_thread_settings(monkeypatch):
    monkeypatch.delenv("NDCORE_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.once
@pytest.mark.parametrize(
    ("variables", "count"),
    [
        ({"NDCORE_NUM_THREADS": "3", "OMP_NUM_THREADS": "5"}, 3),
        ({"OMP_NUM_THREADS": "5,2"}, 5),
        ({"NDCORE_NUM_THREADS": "9999"}, 256),
        ({"NDCORE_NUM_THREADS": "many"}, threads.available_cpus()),
        ({"PYTHON_CPU_COUNT": "7"}, 7),
        ({"PYTHON_CPU_COUNT": "default"}, threads.available_cpus()),
        ({}, threads.available_cpus()),
    ],
)
def test_the_default_count(no_thread_settings, monkeypatch, variables, count):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert output_of("print(nd.get_num_threads())") == [str(count)]


@pytest.mark.once
@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"sys/fs/cgroup/cpu.max": "100000 100000"}, 1),
        ({"sys/fs/cgroup/cpu.max": "50000 100000"}, 1),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, 16),
        ({"proc/self/cgroup": "0::/a/b", "sys/fs/cgroup/a/cpu.max": "350000 100000"}, 3),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "200000"}, 2),
        ({"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1"}, 16),
        ({"proc/self/cgroup": "0::/a b", "sys/fs/cgroup/a b/cpu.max": "200000 100000"}, 2),
        ({"proc/self/cgroup": "0::/a b", "sys/fs/cgroup/a/cpu.max": "200000 100000"}, 16),
        *[
            (
                {
                    "proc/self/cgroup": f"4:{controllers}:/a\n0::/",
                    "sys/fs/cgroup/cpu/a/cpu.cfs_quota_us": "300000",
                    "sys/fs/cgroup/cpu/a/cpu.cfs_period_us": "100000",
                },
                count,
            )
            for controllers, count in (("cpu,cpuacct", 3), ("cpuset", 16), ("memory", 16))
        ],
    ],
)
def test_a_container_with_sixteen_cores_and_a_quota(tmp_path, monkeypatch, files, count):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    for name, text in {"sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert threads.available_cpus(str(tmp_path)) == count


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", None])
def test_a_bad_count(count):
    before = nd.get_num_threads()
    with pytest.raises(nd.ArgumentError, match="thread count"):
        nd.set_num_threads(count)
    assert nd.get_num_threads() == before


@needs_proc
@pytest.mark.once
def test_threads_start_on_first_need_and_the_process_exits_with_them_alive():
    program = """
        def running():
            return len(os.listdir("/proc/self/task"))
        before = running()
        nd.set_num_threads(4)
        nd.transpose(x[:9, :9])
        print(running() - before, works(), running() - before, works(), running() - before)
    """
    assert output_of(program) == ["0", "True", "3", "True", "3"]


def test_exit_while_a_daemon_thread_is_copying():
    program = """
        nd.set_num_threads(2)
        started = threading.Event()
        def copy_for_ever():
            while works():
                started.set()
        threading.Thread(target=copy_for_ever, daemon=True).start()
        print(started.wait(60))
    """
    assert output_of(program) == ["True"]


@needs_fork
def test_a_child_has_one_thread_unless_the_count_was_chosen(no_thread_settings):
    program = """
        print(in_child(nd.get_num_threads))
        nd.set_num_threads(2)
        print(works(), in_child(nd.get_num_threads), in_child(works), works())
    """
    assert output_of(program) == ["1", "True", "2", "1", "True"]


WORKERS = """
import multiprocessing, sys
import ndcore as nd
if sys.argv[2] == "early":
    nd.get_num_threads()
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        print(nd.get_num_threads(), pool.apply(nd.get_num_threads))
"""


@pytest.mark.once
@pytest.mark.parametrize("method", sorted({"spawn", "forkserver"} & set(get_all_start_methods())))
@pytest.mark.parametrize(("use", "chosen"), [("early", ""), ("late", ""), ("late", "3")])
def test_a_worker_process_has_one_thread(
    no_thread_settings, monkeypatch, tmp_path, method, use, chosen
):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "5")
    monkeypatch.setenv("NDCORE_NUM_THREADS", chosen)
    (tmp_path / "main.py").write_text(WORKERS)
    counts = run_python(tmp_path / "main.py", method, use).stdout.split()
    assert counts == [chosen or "5", chosen or "1"]


@needs_fork
def test_fork_while_another_thread_is_copying_and_planning():
    program = """
        nd.set_num_threads(2)
        stop, under_way = threading.Event(), threading.Event()
        def copy():
            for rows in range(10**9):
                nd.transpose(x[: 500 + rows % 499])
                nd.ShapeInfo((rows, 2), "float32")
                if rows == 200:
                    under_way.set()
                if stop.is_set():
                    return
        def child():
            return works() and nd.ShapeInfo((7, 11), "int8").size == 77
        copier = threading.Thread(target=copy)
        copier.start()
        # AddressSanitizer's own allocator hangs in a child forked while a thread is starting.
        under_way.wait()
        print(*[in_child(child) for _ in range(20)])
        stop.set()
        copier.join()
    """
    assert output_of(program) == ["1"] * 20


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_the_library_works_after_ctrl_c():
    program = """
        nd.set_num_threads(2)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for attempt in range(10):
            try:
                threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
                for rows in range(10**9):
                    nd.transpose(x[: 500 + rows % 499])
            except KeyboardInterrupt:
                print(works())
    """
    assert output_of(program) == ["True"] * 10


def test_sixteen_threads_call_while_one_changes_the_count(backend):
    stop = threading.Event()
    shared = nd.asarray(np.arange(1000))

    def change_count():
        for count in range(10**9):
            nd.set_num_threads(1 + count % 5)
            if stop.wait(0.0005):
                return

    def call(seed):
        random = np.random.default_rng(seed)
        with nd.use_backend(backend):
            for _ in range(40):
                x = random.random((random.integers(300, 304), 400), "f4")
                rows = random.integers(300, size=500)
                assert np.array_equal(nd.convert(x, (1, 0), "f8", scale=2), 2 * x.T)
                assert np.array_equal(nd.gather(x, rows), x[rows])
                assert np.array_equal(shared.e(rows), rows)
                assert nd.ShapeInfo(x.shape, "f4") is nd.ShapeInfo(x.shape, "f4")

    with engine_settings(), ThreadPoolExecutor(17) as executor:
        changer = executor.submit(change_count)
        try:
            list(executor.map(call, range(16)))
        finally:
            stop.set()
        changer.result()


def test_indices_that_another_thread_is_changing_never_reach_outside():
    x, indices, stop = np.arange(100), np.zeros(200_000, "i8"), threading.Event()

    def meddle():
        while not stop.is_set():
            indices[-1000:] = 2**40
            indices[-1000:] = 0

    def gathers_zeros_or_refuses():
        try:
            return not nd.gather(x, indices).any()
        except nd.BoundsError:
            return True

    with ThreadPoolExecutor(1) as executor:
        executor.submit(meddle)
        try:
            assert all(gathers_zeros_or_refuses() for _ in range(50))
        finally:
            stop.set()


@pytest.mark.once
@pytest.mark.parametrize("work", ["copy", "memcpy", "e", "p", "shape info"])
def test_another_thread_runs_during_a_long_call(work):
    x = np.zeros(1 << 22, "f4")
    a, indices, other = nd.asarray(x), np.arange(len(x)), np.ones_like(x)
    call = {
        "copy": lambda: nd.linear_copy(x, out=other),
        "memcpy": lambda: nd.DataBuffer.memcpy(a.buffer, nd.DataBuffer(other)),
        "e": lambda: a.e(indices),
        "p": lambda: a.p(indices, other),
        "shape info": lambda: [nd.ShapeInfo((1,) * 32, "f4") for _ in range(1000)],
    }[work]
    call()
    go, progress = threading.Lock(), []
    go.acquire()
    watcher = threading.Thread(target=lambda: progress.append(go.acquire()))
    watcher.start()
    # With no switches forced, the watcher can only run if the call lets go of the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.release()
        for _ in range(2000):
            call()
            if progress:
                break
        assert progress
    finally:
        sys.setswitchinterval(interval)
        watcher.join()


@pytest.mark.once
def test_helpers_flush_subnormals_if_the_caller_does():
    torch = pytest.importorskip("torch")
    x = np.full(1 << 22, 1e-30, "f4")
    with engine_settings(threads=2):
        assert nd.convert(x, scale=1e-10).view("u4").all()
        if not torch.set_flush_denormal(True):
            pytest.skip("this CPU cannot flush subnormals")
        try:
            assert not nd.convert(x, scale=1e-10).view("u4").any()
        finally:
            torch.set_flush_denormal(False)


@pytest.mark.once
def test_threadpoolctl_sees_and_limits_the_pool():
    threadpoolctl = pytest.importorskip("threadpoolctl")
    with engine_settings(threads=3):
        (info,) = [each for each in threadpoolctl.threadpool_info() if each["user_api"] == "ndcore"]
        assert (info["num_threads"], info["version"]) == (3, nd.__version__)
        with threadpoolctl.threadpool_limits(1):
            assert nd.get_num_threads() == 1
        assert nd.get_num_threads() == 3
