"""A summary with a row for each case, which ``--benchmark-quiet`` leaves as the only output."""

from collections import defaultdict

import pytest
from harness import use_threads
from printing import lines_of, row_of

_timings = defaultdict(dict)


@pytest.fixture(scope="session")
def timings(pytestconfig):
    """By a table and then a case's name: the case, and each contender's seconds on one thread."""
    if not pytestconfig.getoption("benchmark_disable"):
        use_threads(1)
    return _timings


def pytest_terminal_summary(terminalreporter):
    for table, cases in _timings.items():
        # A selection by -k may have left out the times that the others are divided by.
        whole = [(c, times) for c, times in cases.values() if {"ndcore", *c.yardsticks} <= {*times}]
        for line in lines_of(table, [row_of(table, *each) for each in whole]) if whole else ():
            terminalreporter.write_line(line)
