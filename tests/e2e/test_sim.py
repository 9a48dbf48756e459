"""CUDA sources on the simulator: conformance with an H100, the checkers and contraction."""

import csv
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from harness import PTXAS, ROOT, needs_cuda

sys.path.append(str(ROOT / "tests/sim"))
import random_kernels  # noqa: E402

KERNELS = ROOT / "tests/kernels"
QUICKLY = ("--on", "sim", "--no-estimate")

pytestmark = needs_cuda


def test_conformance_passes_on_both_backends(kfarm):
    results = kfarm.results(KERNELS / "conformance/conformance.yaml", *QUICKLY)
    assert len(results) == 44
    assert {(r["status"], r["checked_against"]) for r in results} == {("pass", "expect")}


def test_faults_have_their_kinds_and_lines(kfarm):
    suite = KERNELS / "faults/faults.yaml"
    expected = list(csv.DictReader((KERNELS / "faults/expected.csv").read_text().splitlines()))
    ending = [f"--case={row['case']}" for row in expected if row["kind"] != "timeout"]
    results = {r["case"]: r for r in kfarm.results(suite, *QUICKLY, *ending, status=1)}
    [results["skipped_target"]] = kfarm.results(suite, *QUICKLY, "--case=skipped_target", "--timeout=3", status=1)
    for row in expected:
        result = results[row["case"]]
        if row["kind"] in ("none", "timeout"):
            assert result["status"] == row["kind"].replace("none", "pass"), result["message"]
        else:
            assert result["fault"]["kind"] == row["kind"], result["message"]
            assert str(result["fault"]["line"]) in (row["line"], row["other_line"]), result["message"]
    assert "still running" in results["skipped_target"]["message"]
    assert re.search(r"line [89].*thread .*stage.*0x.*thread .*line [89]", results["missing_barrier"]["message"])


def random_suite(kfarm, wanted):
    """A case for each row of `wanted`."""
    if "release 13.0" not in subprocess.run([PTXAS, "--version"], capture_output=True, text=True).stdout:
        pytest.skip("the outputs were recorded with CUDA 13.0")
    np.save(kfarm.folder / "in.npy", random_kernels.inputs())
    cases = []
    for seed, row in enumerate(wanted):
        np.save(kfarm.folder / f"{seed}.npy", row)
        kfarm.write(f"{seed}.cu", random_kernels.source([seed]))
        args = [
            {"name": "out", "type": "f64", "count": row.size, "expect": f"{seed}.npy"},
            {"name": "in", "type": "f32", "file": "in.npy"},
            {"name": "n", "type": "i32", "value": random_kernels.TRIPS},
        ]
        cases.append({"name": f"random_{seed}", "source": f"{seed}.cu", "args": args})
    defaults = {"backend": ["vendor"], "grid": 1, "block": random_kernels.THREADS}
    return kfarm.write("random.yaml", json.dumps({"defaults": defaults, "cases": cases}))


def test_random_float_kernels_match_the_gpu_with_default_flags(kfarm):
    results = kfarm.results(random_suite(kfarm, np.load(random_kernels.RECORDED)), *QUICKLY, status=None)
    assert len(results) == 100
    assert sum(r["status"] == "pass" for r in results) >= 95


def test_a_mismatch_in_the_last_bits_names_contraction(kfarm):
    wanted = np.nextafter(np.load(random_kernels.RECORDED)[:1], np.inf)
    [result] = kfarm.results(random_suite(kfarm, wanted), *QUICKLY, status=1)
    assert result["status"] == "wrong" and "contraction" in result["message"]
