"""For tests of the Python package, which import it into their own process."""

import importlib.util
import os
import tempfile

import pytest
from harness import require


def require_modules(*names):
    for name in names:
        require(importlib.util.find_spec(name), f"the Python package {name}")


@pytest.fixture
def kf(kfarm, monkeypatch):
    """The package, set to run the command as the fixture `kfarm` does."""
    require_modules("numpy", "yaml", "tqdm")
    for name in [name for name in os.environ if name.startswith("KFARM") and name != "KFARM_TEST_ALL"]:
        monkeypatch.delenv(name)
    for name, value in {**kfarm.env, "KFARM_PROGRAM": str(kfarm.program)}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", kfarm.env["TMPDIR"])
    monkeypatch.chdir(kfarm.folder)
    return importlib.import_module("kfarm")
