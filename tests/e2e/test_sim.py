"""CUDA sources on the simulator: conformance with an H100, the checkers, contraction and the time model."""

import contextlib
import csv
import json
import re
import sqlite3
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


TRANSPOSE = (ROOT / "suites/timing/transpose.yaml", "--on", "sim", "--set=TILE=32", "--set=ROWS=8", "--set=DIAGONAL=0")


def test_the_model_ranks_variants_and_names_their_bottlenecks(kfarm):
    results = sorted(kfarm.results(*TRANSPOSE), key=lambda r: r["time_us"])
    assert [r["counters"]["bottleneck"] for r in results] == ["DRAM bandwidth", "bank conflicts", "L2 traffic"]
    assert [r["time_us"] for r in results] == pytest.approx([147, 259, 1037], rel=0.3)
    assert {r["time_from"] for r in results} == {"model"}
    assert re.search(r"~\d+\.\d .*bank conflicts", kfarm("run", *TRANSPOSE).stdout)


def test_another_device_file_changes_the_estimate(kfarm):
    h100 = (ROOT / "configs/devices/h100.yaml").read_text()
    slow = kfarm.write("slow.yaml", re.sub(r"(dram_\w+_per_ns): \d+", r"\1: 500", h100))
    [result] = kfarm.results(*TRANSPOSE, "--set=PAD=1", "--device", slow)
    assert result["time_us"] == pytest.approx(2 * 7168**2 * 4 / 500e3, rel=0.1)

    broken = kfarm.write("broken.yaml", h100.replace("l1_ns", "l1_nanoseconds"))
    assert re.match(r".*broken.yaml:\d+:", kfarm("run", *TRANSPOSE, "--device", broken, status=2).stderr)


def test_a_failed_estimate_leaves_the_status_alone(kfarm):
    kfarm.write("k.cu", 'extern "C" __global__ void k(int *out) { out[blockIdx.x] = 1; }')
    suite = kfarm.write(
        "k.yaml",
        """
        cases:
          - {name: k, source: k.cu, sizes: {n: {gpu: 4096, sim: 4}}, grid: n, block: 1,
             args: [{name: out, type: i32, count: 4, output: true}]}
        """,
    )
    result = kfarm.results(suite, "--on", "sim")[1]
    assert (result["status"], result["time_us"]) == ("pass", None)
    assert any("no time estimate" in remark and "out-of-bounds" in remark for remark in result["remarks"])


def test_calibration_turns_a_gpu_run_into_a_device_file(kfarm):
    suite, h100 = ROOT / "suites/calibrate/calibrate.yaml", (ROOT / "configs/devices/h100.yaml").read_text()
    options = ("calibrate", "--sm-count=132", "--l2-mb=50")
    figures = dict(re.findall(r"^(\w+_ns): (\S+)", h100, re.M))
    work = dict(re.findall(r"- name: (\w+)\n.*\n.*work: (\d+)", suite.read_text()))
    assert work.keys() == figures.keys()

    # A stand-in for the suite has the same cases and work, and gets the times that the H100's file implies.
    kfarm.write("k.cu", 'extern "C" __global__ void k() {}')
    cases = [{"name": name, "sizes": {"work": int(count)}} for name, count in work.items()]
    defaults = {"source": "k.cu", "entry": "k", "backend": "vendor", "grid": 1, "block": 1}
    kfarm("run", kfarm.write("k.yaml", json.dumps({"defaults": defaults, "cases": cases})), *QUICKLY)
    assert "on a GPU" in kfarm(*options, status=2).stderr
    with contextlib.closing(sqlite3.connect(kfarm.folder / "kfarm.db")) as db, db:
        for name, figure in figures.items():
            ns = int(work[name]) / float(figure) if "_per_" in name else int(work[name]) * float(figure)
            ns += 0 if name == "launch_ns" else float(figures["launch_ns"])
            db.execute("""UPDATE result SET time_from = 'gpu', time_us = ? WHERE "case" = ?""", (ns / 1000, name))
    assert dict(re.findall(r"^(\w+_ns): (\S+)", kfarm(*options).stdout, re.M)) == figures
