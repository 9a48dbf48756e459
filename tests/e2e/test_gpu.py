"""The GPU runner. These run only on a machine with a GPU: KFARM=build/kfarm pytest tests/e2e/test_gpu.py"""

import json
import os
import shutil
import statistics
import subprocess

import examples
import pytest
import textures
from farm import Farm
from harness import ROOT

pytestmark = [
    pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="no GPU"),
    pytest.mark.usefixtures("visible_gpu"),
]

MISCHIEF = ROOT / "tests/kernels/mischief.yaml"


@pytest.fixture
def visible_gpu(kfarm):
    kfarm.env["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    kfarm.env["ASAN_OPTIONS"] += ":protect_shadow_gap=0:detect_leaks=0"


def assert_mischief_is_contained(results):
    by_kind = {result["params"]["MISCHIEF"]: result for result in results}
    assert by_kind[0]["status"] == "unchecked"
    assert [by_kind[kind]["status"] for kind in range(7, 13)] == ["pass"] * 6
    assert all(by_kind[kind]["time_from"] == "gpu" for kind in range(7, 13))
    assert by_kind[1]["message"] == "out[7]: got 23, wanted 22; 3 of 1000 elements differ"
    assert by_kind[4]["status"] == "timeout"
    kinds = {kind: by_kind[kind]["fault"]["kind"] for kind in (2, 3, 5, 6)}
    assert kinds == {2: "out-of-bounds", 3: "out-of-bounds", 5: "misaligned", 6: "trap"}
    assert "'out', which has 4000 bytes, at byte 4000" in by_kind[2]["message"]
    assert "i != 5" in " ".join(by_kind[6]["remarks"])


def test_a_faulting_or_endless_kernel_costs_one_result(kfarm):
    assert_mischief_is_contained(kfarm.results(MISCHIEF, "--on", "gpu", "--timeout", 3, status=1))


def test_a_farm_over_tcp_contains_them_too(kfarm):
    farm = Farm(kfarm)
    farm.agent("gpu", on="gpu")
    results = kfarm.results(MISCHIEF, ROOT / "suites/seeds/seeds.yaml", "--sizes", "sim", "--timeout", 3, status=1)
    assert_mischief_is_contained([result for result in results if result["suite"] == "mischief"])
    assert [result["status"] for result in results if result["suite"] == "seeds"] == ["pass"] * 28
    assert not farm.agents()["gpu"]["gpus"][0]["out_of_service"]


def test_results_carry_the_device_and_their_samples(kfarm):
    for result in kfarm.results(ROOT / "suites/starter/suite.yaml"):
        assert (result["status"], result["checked_against"]) == ("pass", "reference")
        assert result["device_uuid"].startswith("GPU-") and result["driver"][0].isdigit()
        assert result["time_us"] == pytest.approx(statistics.median(result["samples_us"]))
        assert result["sm_clock_mhz"] > 100 and result["memory_clock_mhz"] > 100 and result["throttled"] is False
        assert result["baseline_time_us"] > 0 and result["thread_instructions"] is None


def test_digests_agree_with_the_simulator(kfarm):
    suite = ROOT / "tests/kernels/traps/traps.yaml"
    on_gpu, on_sim = (kfarm.results(suite, "--on", on, "--backend", "vendor") for on in ("gpu", "sim"))
    assert [result["digest"] for result in on_gpu] == [result["digest"] for result in on_sim]


def test_the_device_fills_buffers_as_the_host_does(kfarm):
    kfarm.write("idle.cu", 'extern "C" __global__ void idle(float *, float *, float *, float *) {}')
    fills = ["zeros", "uniform(-1, 1)", "uniform(0.1, 1e30)", "uniform(0, 1e-40)"]
    case = {"name": "idle", "source": "idle.cu", "grid": 1, "block": 1, "backend": "vendor"}
    case["args"] = [{"type": "f32", "count": 1_000_003, "fill": fill, "output": True} for fill in fills]
    suite = kfarm.write("idle.yaml", json.dumps({"cases": [case]}))
    assert kfarm.results(suite, "--on", "gpu")[0]["digest"] == kfarm.results(suite, "--on", "sim")[0]["digest"]


@pytest.mark.parametrize("l2", ["warm", "cold"])
def test_what_a_kernel_reads_and_writes_is_restored_between_samples(kfarm, l2):
    kfarm.write(
        "once.cu",
        """
        __device__ int launches;
        __constant__ int step[2];
        extern "C" __global__ void once(int *count)
        {
            extern __shared__ int spare[];
            spare[25000] = step[1];
            if (*count != 5 || launches++ != 0)
                __trap();
            *count += spare[25000];
            printf("step %d\\n", step[1]);
        }
        """,
    )
    case = {
        **{"name": "once", "source": "once.cu", "grid": 1, "block": 1, "shared_bytes": 100004, "timing": {"l2": l2}},
        "args": [{"type": "i32", "count": 1, "fill": "constant(5)", "output": True}],
        "globals": [{"name": "step", "type": "i32", "count": 2, "fill": "constant(9)"}],
    }
    results = kfarm.results(kfarm.write("once.yaml", json.dumps({"cases": [case]})), "--on", "gpu")
    assert [result["status"] for result in results] == ["unchecked", "pass"]
    assert all(len(result["samples_us"]) > 2 and result["timing"] == l2 for result in results)
    assert "the kernel printed: step 9\n" in results[0]["remarks"]


@pytest.mark.parametrize("element", ["float", "double", "__half"])
def test_the_tolerance_holds_on_the_device(kfarm, element):
    kfarm.write(
        "near.cu",
        f"""
        #include <cuda_fp16.h>
        extern "C" __global__ void near({element} *out) {{ out[threadIdx.x] = threadIdx.x == 3 ? VALUE : 1.0; }}
        """,
    )
    case = {
        **{"name": "near", "source": "near.cu", "grid": 1, "block": 33, "backend": "vendor"},
        "params": {"VALUE": [1.0, 1.005, 1.02, "(1.0/0.0)", "(0.0/0.0)"]},
        "tolerance": {"rtol": 0.01},
        "args": [{"type": element, "count": 33, "output": True}],
    }
    results = kfarm.results(kfarm.write("near.yaml", json.dumps({"cases": [case]})), "--on", "gpu", status=1)
    assert [result["status"] for result in results] == ["unchecked", "pass", "wrong", "wrong", "wrong"]


def test_without_ptxas_the_driver_compiles_the_ptx(kfarm):
    kfarm.write("toolchain/README", "")
    kfarm.write(
        "seven.ptx",
        """
        .version 7.0
        .target sm_70
        .address_size 64
        .visible .entry seven(.param .u64 out) { .reg .b64 %a; ld.param.u64 %a, [out]; st.global.u32 [%a], 7; ret; }
        """,
    )
    prefix = kfarm.folder / "toolchain"
    (prefix / "lib").mkdir()
    (prefix / "lib/libnvrtc.so.13").symlink_to(kfarm.json("doctor")["toolchains"][0]["nvrtc"])
    case = {"name": "seven", "source": "seven.ptx", "grid": 1, "block": 1}
    case["args"] = [{"type": "u32", "count": 1, "output": True}]
    results = kfarm.results(kfarm.write("seven.yaml", json.dumps({"cases": [case]})), "--toolchain", prefix)
    assert [(r["status"], r["resources_from"], r["time_from"]) for r in results] == [
        ("unchecked", "estimate", "gpu"),
        ("pass", "estimate", "gpu"),
    ]


def test_another_process_on_the_gpu_marks_the_time(kfarm):
    suite = ROOT / "suites/demo/demo.yaml", "--case", "transpose"
    Farm(kfarm).agent("gpu", on="gpu")
    assert {result["disturbed"] for result in kfarm.results(*suite)} == {False}
    # That agent's idle worker still has its context.
    assert {result["disturbed"] for result in kfarm.results(*suite, "--db", "local.db")} == {True}


def test_a_baseline_that_differs_between_launches_judges_nothing(kfarm):
    kfarm.write("now.cu", 'extern "C" __global__ void now(long long *out) { *out = clock64(); }')
    case = {"name": "now", "source": "now.cu", "grid": 1, "block": 1}
    case["args"] = [{"name": "out", "type": "i64", "count": 1, "output": True}]
    results = kfarm.results(kfarm.write("now.yaml", json.dumps({"cases": [case]})), "--on", "gpu")
    assert [result["status"] for result in results] == ["unchecked"] * 2
    assert results[1]["message"].startswith("two launches of the baseline disagree: out[0]")


def test_the_examples_pass(kfarm):
    results = kfarm.results(*examples.EXAMPLES, "--on", "gpu")
    examples.assert_all_pass(results)
    assert all(result["time_from"] == "gpu" for result in results)


def test_a_bug_in_each_example_is_caught(kfarm):
    suites = examples.plant_bugs(kfarm.folder)
    examples.assert_bugs_are_caught(kfarm.results(*suites, "--on", "gpu", "--backend", "vendor", status=1))


def test_each_key_gives_the_kernel_what_it_says(kfarm):
    results = kfarm.results(ROOT / "tests/kernels/keys.yaml", "--on", "gpu")
    assert {result["status"] for result in results} == {"pass"}


def test_textures_give_what_the_cuda_runtime_gives_on_both_devices(kfarm):
    subprocess.run(["nvcc", "-arch=native", "-o", kfarm.folder / "record", textures.FOLDER / "record.cu"], check=True)
    suite = textures.write_replay(kfarm.folder, textures.record(kfarm.folder / "record", 2048))
    for on in ("gpu", "sim"):
        assert {result["status"] for result in kfarm.results(suite, "--on", on)} == {"pass"}
