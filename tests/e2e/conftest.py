"""Fixtures for the end-to-end tests, which run the sanitized kfarm, or the one that $KFARM names."""

import pytest
from harness import Kfarm


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def kfarm(tmp_path, shared_cache):
    """Runs kfarm in a folder of its own. Tests share the compile cache unless they call use_empty_cache."""
    runner = Kfarm(tmp_path, shared_cache)
    yield runner
    runner.finish()
