"""Choosing a backend, and what importing leaves alone."""

import pytest
from child_process import run_python

import ndcore as nd


def holding(name):
    with nd.use_backend(name):
        yield


@pytest.mark.parametrize(
    "names", [("python", "python"), ("python", "cython"), ("cython", "python")]
)
def test_blocks_that_close_out_of_order_undo_only_themselves(backend, names):
    first, second = map(holding, names)
    next(first), next(second)
    first.close()
    assert nd.get_backend() == names[1]
    second.close()
    assert nd.get_backend() == backend


@pytest.mark.once
@pytest.mark.parametrize("variable", ["NDCORE_SIMD", "NDCORE_BACKEND"])
def test_a_bad_variable_is_one_line_from_the_command_and_an_exception_elsewhere(tmp_path, variable):
    def run(*arguments):
        program = (
            f"import os, sys; os.environ['{variable}'] = 'bad';"
            "import subprocess; sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))"
        )
        return run_python("-c", program, *arguments)

    script = tmp_path / "ndcore"
    script.write_text("from ndcore._cli.main import main; main()")
    for done in (run("-m", "ndcore", "info"), run(script, "info")):
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert done.stderr.startswith(f"ndcore: {variable} must be one of")
    assert "ArgumentError" in run("-c", "import ndcore").stderr


@pytest.mark.once
def test_importing_changes_no_variable_and_threadpoolctl_still_sees_the_pool(monkeypatch):
    pytest.importorskip("threadpoolctl")
    monkeypatch.delenv("KMP_DUPLICATE_LIB_OK", raising=False)
    program = (
        "import importlib.util, os, sys, numpy; before = dict(os.environ); import ndcore\n"
        "print(before == dict(os.environ), 'threadpoolctl' in sys.modules)\n"
        "importlib.util.find_spec('threadpoolctl'); import threadpoolctl\n"
        "print([pool['user_api'] for pool in threadpoolctl.threadpool_info()].count('ndcore'))"
    )
    assert run_python("-c", program).stdout.split() == ["True", "False", "1"]
