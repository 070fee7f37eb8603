import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def reference():
    """The recordings of the real engines, which cannot be redistributed."""
    folder = os.environ.get("SOCCER_ENVS_REFERENCE")
    if not folder:
        pytest.skip("SOCCER_ENVS_REFERENCE is not set")
    return Path(folder)
