"""Fixtures for the end-to-end tests, which run the sanitized kfarm, or the one that $KFARM names."""

import signal
import subprocess

import programs
import pytest
from browser import chromium
from harness import ROOT, Kfarm

# A shell's background job ignores interrupts, and so would every program that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def kfarm(tmp_path, shared_cache):
    """Runs kfarm in a folder of its own. Tests share the compile cache unless they call use_empty_cache."""
    runner = Kfarm(tmp_path, shared_cache)
    yield runner
    runner.finish()


# Whatever the fake does not define succeeds, and does nothing.
THE_REST = """
#include "agent/gpu/driver.h"
#define X(name, parameters) __attribute__((weak)) int name() { return 0; }
CUDA_FUNCTIONS(X)
"""


@pytest.fixture(scope="session")
def fake_driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    command = ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}", ROOT / "tests/e2e/fake_driver.c", "-xc", "-"]
    subprocess.run([*command, "-o", folder / "libcuda.so.1"], input=THE_REST, text=True, check=True)
    (folder / "libnvidia-ml.so.1").symlink_to("libcuda.so.1")
    return folder


@pytest.fixture
def fake_gpu(kfarm, fake_driver):
    kfarm.env["LD_LIBRARY_PATH"] = str(fake_driver)


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    return programs.build(tmp_path_factory.mktemp("stand-in"))


@pytest.fixture(scope="module")
def one_browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("downloads")) as browser:
        yield browser


@pytest.fixture
def browser(one_browser):
    yield one_browser
    one_browser.driver.get("about:blank")
    assert one_browser.console() == []
