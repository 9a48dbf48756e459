"""The simulator's time estimates, and the device files that they rest on."""

import contextlib
import csv
import json
import re
import sqlite3

import pytest
from harness import ROOT, needs_cuda

pytestmark = needs_cuda

QUICKLY = ("--on", "sim", "--no-estimate")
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


def test_a_specialised_or_coarsened_variant_is_estimated_from_its_build_for_the_gpu_sizes(kfarm):
    kfarm.write(
        "k.cu",
        """
        extern "C" __global__ void k(float *__restrict__ out, const float *__restrict__ in, int n, int width) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) out[i] = in[i] + i / width;
        }
        """,
    )
    suite = kfarm.write(
        "k.yaml",
        """
        cases:
          - name: k
            source: k.cu
            sizes: {n: {gpu: 33554432, sim: 2048}}
            passes: {specialize: [auto], coarsen: [off, x4m4]}
            grid: n / 128
            block: 128
            args:
              - {name: out, type: f32, count: n, output: true}
              - {name: in, type: f32, count: n, fill: iota}
              - {name: n, type: i32, value: n}
              - {name: width, type: i32, value: n / 8}
        """,
    )
    vendor, specialised, coarsened = results = kfarm.results(suite, "--on", "sim")
    assert [r["counters"]["bytes"] for r in results] == [2 * 4 * 33554432] * 3
    assert vendor["counters"]["special_instructions"] > 0 == specialised["counters"]["special_instructions"]
    assert coarsened["counters"]["memory_instructions"] == vendor["counters"]["memory_instructions"] / 4
    assert coarsened["time_us"] < 0.7 * vendor["time_us"]


def estimates_beside_times(kfarm, space, device="h100", **params):
    """Each variant's result, and its time on the device."""
    suite = ROOT / f"suites/timing/{space}.yaml"
    with suite.with_suffix(f".{device}.csv").open() as table:
        times = {row["params"]: float(row["time_us"]) for row in csv.DictReader(table)}
    settings = [f"--set={name}={value}" for name, value in params.items()]
    results = kfarm.results(suite, "--on=sim", "--checks=memory", f"--device={device}", *settings)
    return [(r, times[" ".join(f"{k}={v}" for k, v in r["params"].items())]) for r in results]


def test_a_product_by_wgmma_from_multicast_tiles_is_estimated(kfarm):
    [(result, time_us)] = estimates_beside_times(kfarm, "tma_gemm", GROUPS=2, BN=256, STAGES=4, OVERLAP=1, CLUSTER=2)
    assert result["time_us"] == pytest.approx(time_us, rel=0.15)
    assert result["counters"]["tensor_flops"] == 2 * 4096**3
    # Each block fetches its own rows of A, and half of B's tile.
    assert result["counters"]["l2_sectors"] == pytest.approx(32 * 16 * (128 + 128) * 4096 * 2 / 32, rel=0.1)


def test_reductions_pay_for_their_atomics_on_floats(kfarm):
    pairs = estimates_beside_times(kfarm, "reduce", BLOCK=256, ITEMS=2, ADJACENT=0)
    assert [r["time_us"] for r, _ in pairs] == pytest.approx([time_us for _, time_us in pairs], rel=0.2)
    assert pairs[2][0]["counters"]["bottleneck"] == "atomics on one word"


def test_a_built_in_device_is_chosen_by_name(kfarm):
    [(result, time_us)] = estimates_beside_times(kfarm, "reduce", "h200", BLOCK=256, ITEMS=64, METHOD=1, ADJACENT=0)
    assert result["counters"]["device"] == "NVIDIA H200"
    assert result["time_us"] == pytest.approx(time_us, rel=0.1)
    assert "h100 or h200" in kfarm("run", *TRANSPOSE, "--device=h300", status=2).stderr


def test_a_persistent_kernels_copies_are_compared_with_a_neighbours(kfarm):
    """Blocks that copy the same lines share L2's answers, which a sample of one long block would not show."""
    source = r"""
        extern "C" __global__ void k(const char *in, int turns) {
            __shared__ alignas(128) char tile[16384];
            __shared__ unsigned long long full;
            unsigned to = __cvta_generic_to_shared(tile), bar = __cvta_generic_to_shared(&full);
            asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(bar));
            for (int i = 0; i < turns; i++)
                asm volatile("{.reg .pred p; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 16384;"
                             "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                             "[%1], [%2], 16384, [%0];"
                             "A: mbarrier.try_wait.parity.shared.b64 p, [%0], %3; @!p bra A;}"
                             ::"r"(bar), "r"(to), "l"(in + i % 8 * 16384), "r"(i & 1));
        }"""
    kfarm.write("k.cu", source)
    suite = kfarm.write(
        "k.yaml",
        """
        cases:
          - {name: k, source: k.cu, backend: vendor, vars: {N: [100, 10000]}, sizes: {big: {gpu: 1, sim: 0}},
             grid: 1 + 1055 * big, block: 1,
             args: [{name: in, type: u8, count: 131072, expect: 0}, {name: turns, type: i32, value: 1 + N * big}]}
        """,
    )
    short, long = kfarm.results(suite, "--on", "sim")
    assert long["time_us"] == pytest.approx(100 * short["time_us"], rel=0.15)
