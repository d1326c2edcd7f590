"""Each kernel of the engine, through ``convert``: both backends beside the installed peers."""

from functools import partial

import numpy as np
import pytest
from cases import OTHER_WORKLOADS
from peers import PEERS, peer_for

import ndcore as nd
from ndcore._cli.workloads import WORKLOADS, with_numpy


@pytest.mark.parametrize("contender", ["cython", "python", *PEERS])
@pytest.mark.parametrize("workload", WORKLOADS + OTHER_WORKLOADS, ids=lambda each: each.name)
def test_convert(benchmark, workload, contender):
    benchmark.group = workload.name
    x, arguments = workload.make_input(), workload.arguments()
    if contender in PEERS:
        result = benchmark(peer_for(contender, x, workload, 1) or pytest.skip("it cannot do this"))
    else:
        with nd.use_backend(contender):
            result = benchmark(partial(nd.convert, x, out=workload.make_output(), **arguments))
    assert np.allclose(result, with_numpy(x, workload.make_output(), **arguments), atol=1e-3)
