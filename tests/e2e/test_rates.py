"""GB/s, TFLOP/s and the share of the peak; and the hardware's counters, through a stand-in for Nsight Compute."""

import json

import pytest
from harness import needs_cuda

from suites import count_suite, scale_suite, write_suite

LARGE = {"n": {"gpu": 1 << 24, "sim": 100}}

# Rows as Nsight Compute prints them, with fewer columns. The stand-in driver frees nothing when its process ends.
PROFILER = """#!/bin/sh
while [ "$2" != worker ]; do shift; done
ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 "$@" || exit
echo '"ID","Kernel Name","Block Size","Section Name","Metric Name","Metric Unit","Metric Value"'
for id in 0 1; do
    echo '"'$id'","count","(1, 1, 1)","Command line profiler metrics","dram__bytes.sum","byte","5,000,000,256"'
    echo '"'$id'","count","(1, 1, 1)","Command line profiler metrics","smsp__inst_executed.sum","inst","21"'
    echo '"'$id'","count","(1, 1, 1)","Command line profiler metrics","l1tex__t_sectors.sum","","n/a"'
done
"""


def install_profiler(kfarm, script):
    kfarm.write("ncu", script).chmod(0o755)
    kfarm.env["KFARM_NCU"] = str(kfarm.folder / "ncu")


@needs_cuda
def test_an_estimate_has_the_rates_of_the_work_at_the_gpu_sizes(kfarm):
    [result] = kfarm.results(scale_suite(kfarm, sizes=LARGE, bytes="12 * n"))
    rates = result["rates"]
    assert (rates["bytes"], rates["bytes_from"]) == (12 << 24, "suite")
    assert (rates["flops"], rates["flops_from"]) == (1 << 24, "simulator")
    assert rates["gb_per_s"] == pytest.approx((12 << 24) / result["time_us"] / 1e3, rel=1e-3)
    assert rates["peak_tflop_per_s"] == pytest.approx(66.9, abs=0.1)
    assert rates["share_of_peak"] == pytest.approx(rates["gb_per_s"] / rates["peak_gb_per_s"], rel=1e-3)


@pytest.mark.usefixtures("fake_gpu")
def test_a_measured_time_has_the_rates_of_the_stated_work(kfarm):
    suite = count_suite(kfarm, 1, rounds=500, sizes={"n": 10**6}, bytes="50 * n", flops="2.5e3 * n")
    [result] = kfarm.results(suite)
    assert (result["rates"]["gb_per_s"], result["rates"]["tflop_per_s"]) == pytest.approx((100, 5), rel=0.01)
    heading, row = kfarm("run", suite).stdout.splitlines()[:2]
    assert "GB/s  TFLOP/s" in heading and " 5.00 " in row and "~5.00" not in row


@needs_cuda
@pytest.mark.usefixtures("fake_gpu")
def test_the_simulator_counts_the_work_of_a_launch_on_a_gpu(kfarm):
    suite = scale_suite(kfarm, sizes={"n": 4096}, out={"fill": "iota"})
    [result] = kfarm.results(suite)
    assert (result["time_from"], result["rates"]["bytes_from"]) == ("gpu", "simulator")
    assert (result["rates"]["bytes"], result["rates"]["flops"]) == (8 * 4096, 4096)
    assert kfarm.results(suite, "--no-estimate")[0]["rates"] is None


ROUNDS = """#include "rounds.h"
extern "C" __global__ void spin(float *out, int us)
{
    float v = out[threadIdx.x];
    for (long long i = 0; i < ROUNDS * TIMES; i++)
        v = v * v + 1;
    out[threadIdx.x] = v;
}
"""


def spin_case(name, times):
    args = [{"name": "out", "type": "f32", "count": 32}, {"type": "i32", "value": 10}]
    launch = {"grid": 1, "block": 32, "args": args, "params": {"TIMES": times}}
    return {"name": name, "source": "spin.cu", "entry": "spin", "backend": "vendor", **launch}


@needs_cuda
@pytest.mark.usefixtures("fake_gpu")
def test_the_count_follows_headers_and_sizes_and_is_shared_within_a_size(kfarm):
    kfarm.write("spin.cu", ROUNDS)
    for rounds in (10, 30):
        kfarm.write("rounds.h", f"#define ROUNDS {rounds}\n")
        case = spin_case("spin", [1, 2, 4])
        case["args"][0] |= {"count": "32 * (1 + TIMES // 4)"}
        results = kfarm.results(write_suite(kfarm, case))
        assert [result["rates"]["flops"] for result in results] == [64 * rounds, 64 * rounds, 256 * rounds]


@needs_cuda
@pytest.mark.usefixtures("fake_gpu")
def test_a_launch_that_is_too_long_to_count_keeps_its_time(kfarm):
    kfarm.write("spin.cu", ROUNDS)
    kfarm.write("rounds.h", "#define ROUNDS 10ll\n")
    endless, short = kfarm.results(write_suite(kfarm, spin_case("endless", [10**12]), spin_case("short", [1])))
    assert (endless["time_from"], endless["rates"], short["rates"]["flops"]) == ("gpu", None, 640)


@needs_cuda
def test_pairs_of_halves_have_their_own_peak(kfarm):
    body = 'unsigned h = threadIdx.x; for (int i = 0; i < us; i++) asm("fma.rn.f16x2 %0, %0, %0, %0;" : "+r"(h));'
    kfarm.write("spin.cu", f'extern "C" __global__ void spin(unsigned *out, int us) {{ {body} out[threadIdx.x] = h; }}')
    [result] = kfarm.results(write_suite(kfarm, spin_case("spin", [1])))
    assert result["rates"]["flops"] == 32 * 10 * 4
    assert result["rates"]["peak_tflop_per_s"] == pytest.approx(133.8, abs=0.1)


@needs_cuda
@pytest.mark.usefixtures("fake_gpu")
def test_the_trials_of_a_search_share_the_baselines_count(kfarm):
    kfarm.write("spin.cu", ROUNDS)
    kfarm.write("rounds.h", "#define ROUNDS 10\n")
    assert "TFLOP/s" in kfarm("tune", write_suite(kfarm, spin_case("spin", [1, 2, 3]))).stdout
    trials = json.loads(kfarm("export", 1, "--format", "json").stdout)["results"]
    assert [trial["rates"]["flops"] for trial in trials] == [640] * 3


@pytest.mark.parametrize("amount", ["-1", "'many'", "rows"])
def test_work_that_is_no_amount_is_refused_with_its_line(kfarm, amount):
    said = kfarm("run", count_suite(kfarm, 1, flops=amount), status=2).stderr
    assert "count.yaml:" in said and "flops" in said


@pytest.mark.usefixtures("fake_gpu")
def test_the_hardwares_counters_are_summed_over_the_launches(kfarm):
    install_profiler(kfarm, PROFILER)
    suite = count_suite(kfarm, 1)
    assert kfarm.results(suite)[0]["counters"] is None
    [result] = kfarm.results(suite, "--counters")
    assert result["counters"] == {"hardware": {"instructions": 42, "dram_bytes": 10_000_000_512}}
    assert "10000000512" in kfarm("run", suite, "--counters").stdout


@pytest.mark.usefixtures("fake_gpu")
def test_a_profiler_that_fails_or_is_missing_costs_no_time(kfarm):
    install_profiler(kfarm, "#!/bin/sh\necho '==ERROR== ERR_NVGPUCTRPERM - no permission'; exit 1\n")
    [refused] = kfarm.results(count_suite(kfarm, 1), "--counters")
    [lacking] = kfarm.results(count_suite(kfarm, 1), "--counters", env={"KFARM_NCU": "/nowhere/ncu"})
    assert refused["time_us"] and "ERR_NVGPUCTRPERM" in refused["warning"]
    assert lacking["time_us"] and "not installed" in lacking["warning"]


@needs_cuda
@pytest.mark.usefixtures("fake_gpu")
def test_an_explanation_launches_the_stored_code_for_its_counters(kfarm):
    install_profiler(kfarm, PROFILER)
    kfarm("run", scale_suite(kfarm, out={"fill": "iota"}))
    assert "counters" not in kfarm.json("explain", 1)
    assert kfarm.json("explain", 1, "--counters")["counters"]["new"]["instructions"] == 42
