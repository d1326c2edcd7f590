"""Another Python process that imports the same ndcore as this one, with the same backend."""

import os
import subprocess
import sys
from pathlib import Path

import ndcore as nd


def environment():
    paths = [str(Path(nd.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "NDCORE_BACKEND": nd.get_backend(),
    }


def run_python(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment(), timeout=300, **options)
