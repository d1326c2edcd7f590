"""The readers and writers are imported on first use, which must not hang a forked child."""

import os

import nd4j_writer as writer
import pytest
from child_process import run_python

import ndcore as nd

pytestmark = pytest.mark.once

FORK_DURING_THE_IMPORT = """
import io, os, signal, sys, threading, time
import numpy as np, ndcore as nd

class Slow:
    def find_spec(self, name, *_):
        if name == "{module}":
            is_importing.set()
            time.sleep(0.2)

def use():
    {call}

is_importing = threading.Event()
sys.meta_path.insert(0, Slow())
threading.Thread(target=use).start()
is_importing.wait()
if not os.fork():
    signal.alarm(10)
    use()
    os._exit(0)
print(os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("call", "module"),
    [
        ("nd.load('x')", "ndcore._files.formats.zips"),
        ("nd.save(io.BytesIO(), np.ones(2))", "ndcore._files.formats.zips"),
        ("nd.load('x.safetensors')", "ml_dtypes._finfo"),
    ],
)
def test_a_fork_during_another_threads_first_call(call, module, tmp_path):
    nd.save(tmp_path / "x.safetensors", nd.create(2, "bfloat16"))
    (tmp_path / "x").write_bytes(writer.one_of_each_format()["stream"])
    done = run_python("-c", FORK_DURING_THE_IMPORT.format(call=call, module=module), cwd=tmp_path)
    assert done.stdout == "0\n", done.stderr


def test_reading_imports_nothing_later(tmp_path):
    for name, content in writer.one_of_each_format().items():
        (tmp_path / name).write_bytes(content)
    program = (
        "import os, sys, ml_dtypes, ndcore as nd; nd.load('stream'); before = set(sys.modules);"
        "[nd.load_all(name) for name in os.listdir()]; print(set(sys.modules) - before)"
    )
    assert run_python("-c", program, cwd=tmp_path).stdout == "set()\n"


def test_files_of_numpys_own_dtypes_need_no_ml_dtypes(tmp_path):
    program = (
        "import sys, ndcore as nd; nd.save('a.npy', [1, 2]);"
        "nd.convert_file('a.npy', 'b.safetensors', dtype='float32'); nd.load('b.safetensors');"
        "print('ml_dtypes' in sys.modules)"
    )
    assert run_python("-c", program, cwd=tmp_path).stdout == "False\n"
