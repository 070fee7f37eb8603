import pytest
import torch


@pytest.fixture(autouse=True, scope="package")
def one_thread():
    """The networks here are too small to share out, and the results then do not depend on the cores."""
    torch.set_num_threads(1)
