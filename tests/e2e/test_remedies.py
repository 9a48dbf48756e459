"""What goes wrong on a first try says why, and what to do."""

import os

import pytest
from farm import Farm
from harness import needs_cuda, wait_for

# Each block walks a row, so the buffer grows with the square of the size.
ROWS = """
extern "C" __global__ void rows(float *sums, const float *a, int columns)
{
    for (int c = threadIdx.x; c < columns; c += blockDim.x)
        atomicAdd(&sums[blockIdx.x], a[blockIdx.x * columns + c]);
}
"""
SUITE = """
cases:
  - {name: k, source: k.cu, sizes: {n: {gpu: 4096, sim: 4}}, params: {UNUSED: [1, 2]}, backend: vendor, grid: n,
     block: 1, args: [{name: out, type: i32, count: 4, fill: zeros, expect: 1}]}
"""


def write_overrun(kfarm, suite=SUITE):
    kfarm.write("k.cu", 'extern "C" __global__ void k(int *out) { out[blockIdx.x] = 1; }')
    return kfarm.write("k.yaml", suite)


def test_a_missing_estimate_is_explained_once(kfarm):
    suite = write_overrun(kfarm)
    why = "no time estimate: a sampled block failed: out-of-bounds"
    assert kfarm("run", suite, "--on", "sim").stdout.count(why) == 1
    assert f"the baseline has {why}" in kfarm("tune", suite, "--on", "sim", status=1).stderr


def test_a_fill_of_random_lists_the_distributions(kfarm):
    suite = write_overrun(kfarm, SUITE.replace("zeros", "random"))
    assert "uniform(a, b)" in kfarm("check", suite, status=2).stderr


@needs_cuda
def test_init_guesses_buffers_that_fit_the_gpu_size_too(kfarm):
    kfarm("init", kfarm.write("rows.cu", ROWS))
    (result,) = kfarm.results("rows.yaml", "--on", "sim", "--backend", "vendor")
    assert result["time_us"], result["remarks"]


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has a GPU")
def test_a_capture_with_no_gpu_says_so(kfarm):
    assert "needs a GPU" in kfarm("capture", "-o", "out", "--", "true").stderr


def test_only_an_agent_that_never_joined_doubts_its_address(kfarm):
    farm = Farm(kfarm)
    farm.agent("old")
    join = farm.invite("new")
    join.write_text(join.read_text().replace(farm.endpoint, f"tcp://{farm.http}"))
    farm.agent("new", wait=False)
    farm.coordinator.terminate()
    wait_for(lambda: "trying again" in farm.log("old") and "trying again" in farm.log("new"), "both to complain")
    assert "join file" in farm.log("new") and "join file" not in farm.log("old")
