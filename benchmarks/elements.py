"""Single elements of an NDArray beside NumPy's indexing. Run: python benchmarks/elements.py"""

import timeit

import numpy as np

import ndcore as nd

CALLS = [
    ("a.e(i, j)", "x[i, j]"),
    ("a.e(i)", "x.item(i)"),
    ("a.p(i, j, v)", "x[i, j] = v"),
    ("row.p(i, v)", "line[i] = v"),
    ("row[i] = v", "line[i] = v"),
    ("a[i, j] = v", "x[i, j] = v"),
    ("a[i] = v", "x[i] = v"),
    ("a[i] = line", "x[j] = line"),
]


def nanoseconds(statements, names):
    """The best time of each, taken in turns so that both meet the same noise."""
    timers = [timeit.Timer(statement, globals=names) for statement in statements]
    return np.min([[timer.timeit(2000) for timer in timers] for _ in range(15)], 0) / 2000 * 1e9


def main():
    print("| Call | NumPy's | dtype | ndcore, ns | NumPy, ns | Ratio |\n|---|---|---|--:|--:|--:|")
    for dtype, value in (("float32", 1.5), ("int64", 7), ("uint8", 7)):
        x, line = np.zeros((100, 100), dtype), np.zeros(100, dtype)
        names = {"x": x, "line": line, "a": nd.asarray(x), "row": nd.asarray(line)}
        names |= {"i": 31, "j": 47, "v": value}
        for call, peer in CALLS:
            ours, theirs = nanoseconds((call, peer), names)
            figures = f"{ours:.0f} | {theirs:.0f} | {ours / theirs:.2f}"
            print(f"| `{call}` | `{peer}` | {dtype} | {figures} |")


if __name__ == "__main__":
    main()
