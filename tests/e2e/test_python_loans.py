"""Large arrays on a GPU reach the worker through the driver, and no file. The driver is fake_driver.c."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from harness import ROOT
from package import kf  # noqa: F401

# ruff: noqa: F811

# The fake's memory is the host's, and its kernels store 7 through their first argument.
SCRIPT = """
import json, os, pathlib, shutil, sys
import kfarm, numpy as np

class OnGpu:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = lambda stream: array.__dlpack__(), array.__dlpack_device__
kfarm._arrays.ON_GPU = (1,)

y = np.arange(2 << 18, dtype=np.float32)[:: int(sys.argv[1])]
want = y.astype(sys.argv[2])
want[0] = np.uint32(7).view(np.float32)
keys = {"grid": 1, "block": 1, "backend": "vendor", "progress": False, "on": sys.argv[3]}
source = "__global__ void k(float *y, int us) { *y = __int_as_float(7); }"

def run(want):
    return kfarm.run("k", source, args={"y": OnGpu(y), "us": 10}, expect={"y": OnGpu(want)}, **keys)

right, wrong = run(want), run(want + (np.arange(y.size) == 99))
files = list(pathlib.Path(os.environ["TMPDIR"]).rglob("*.npy"))
shutil.copytree(files[0].parent, "copied")
facts = {"statuses": [right.results[0].status, wrong.results[0].message[:5]], "first": float(y[0])}
facts["disturbed"] = right.results[0].disturbed
y[:] = -1
right.save_suite("saved.yaml")
print(json.dumps({**facts, "bytes": sum(file.stat().st_size for file in files)}))
"""


def lend(fake_driver, *words):
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "LD_LIBRARY_PATH": str(fake_driver)}
    return json.loads(subprocess.run([sys.executable, "-c", SCRIPT, *words], env=env, stdout=-1, check=True).stdout)


@pytest.mark.parametrize("step, wanted_type", [("1", "f4"), ("2", "f8")])
def test_the_elements_pass_through_no_file_until_the_suite_is_saved(
    kf, kfarm, monkeypatch, fake_gpu, fake_driver, step, wanted_type
):
    # Python and the worker are two of the GPU's processes.
    monkeypatch.setenv("FAKE_PROCESSES", f"{1 + int(step)}:0:0")
    facts = lend(fake_driver, step, wanted_type, "auto")
    assert facts.pop("bytes") < 1000 and facts == {"statuses": ["pass", "y[99]"], "first": 0, "disturbed": step == "2"}
    assert np.load("saved.data/y.npy")[5] == 5 * int(step)
    assert kfarm.results("saved.yaml")[0]["status"] == "pass"
    for on in ("gpu", "sim"):
        (row,) = kfarm.results("copied/suite.yaml", "--on", on, status=3)
        assert row["status"] == "not-run" and "save_suite" in row["message"]


def test_the_simulator_gets_files(kf, fake_driver):
    facts = lend(fake_driver, "2", "f4", "sim")
    assert facts["statuses"] == ["pass", "y[99]"] and facts["bytes"] > 4 << 20


def test_floats_that_numpy_lacks_are_widened_and_rounded(kf):
    from kfarm._arrays import _widen, tensor_of

    bits = np.array([0x01, 0x38, 0xFE, 0x7F], np.uint8)
    np.testing.assert_equal(_widen(bits, "e4m3"), [2.0**-9, 1, -448, np.nan])
    np.testing.assert_equal(_widen(bits, "e5m2"), [2.0**-16, 0.5, np.nan, np.nan])
    ties = tensor_of(np.array([1 + 2**-8, 1 + 3 * 2**-8, np.nan, -np.inf]))
    np.testing.assert_equal(ties.rounded_to("bf16").numbers(), [1, 1 + 2**-6, np.nan, -np.inf])
    whole = tensor_of(np.array([-1, 200]))
    assert whole.rounded_to("i16").elements().tolist() == [-1, 200] and not whole.rounded_to("u8")
