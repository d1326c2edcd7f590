"""Every case under pytest-benchmark: both backends beside the installed peers.

pytest benchmarks -k core --benchmark-quiet     the core and the founding ops, on one page
pytest benchmarks --benchmark-disable           every case once, untimed
"""

from itertools import count

import pytest
from harness import all_tables, make_calls

import ndcore as nd

PYTHON = "Python backend"


def pytest_generate_tests(metafunc):
    """An untimed run checks ndcore alone, and its Python backend only on the core."""
    is_timed, rows = not metafunc.config.getoption("benchmark_disable"), []
    for title, table in all_tables().items():
        for case in table.cases():
            names = ["ndcore", PYTHON, *case.peers, *case.yardsticks]
            for name in names if is_timed else names[: 1 + (PYTHON in table.variants)]:
                # The word "ndcore" would answer to -k core.
                label = f"{title}: {case.name}: {name.replace('ndcore', 'Cython backend')}"
                rows.append(pytest.param(table, case, name, id=label))
    metafunc.parametrize(("table", "case", "name"), rows)


@pytest.mark.benchmark(max_time=0.1, min_rounds=3, min_time=1e-4)
def test_case(benchmark, timings, table, case, name):
    benchmark.group = f"{table.function.__name__}: {case.name}"
    source, seeds = (case.peers | case.yardsticks).get(name, case.ours), count()
    with nd.use_backend("python" if name == PYTHON else "cython"):
        if case.new_shapes:
            result = benchmark.pedantic(
                make_calls, setup=lambda: ((case.calls(source, next(seeds)),), {}), rounds=5
            )
        else:
            ((run, out),) = case.calls(source, next(seeds))
            result = out if (result := benchmark(run)) is None else result
    case.check(name, result, make_calls(case.calls(case.reference, next(seeds) - 1)))
    if benchmark.enabled:
        stats = benchmark.stats.stats
        _, seconds = timings[table].setdefault(case.name, (case, {}))
        seconds[name] = stats.median / case.new_shapes if case.new_shapes else stats.min
