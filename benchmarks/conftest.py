import sys

import pytest

import ndcore as nd


@pytest.fixture(autouse=True)
def one_thread():
    nd.set_num_threads(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
