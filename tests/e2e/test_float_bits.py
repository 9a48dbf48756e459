"""The embedded backend keeps the last bits that ptxas's fusing and folding give. Only a GPU shows those bits, so the
other tests look for the cause in the machine code. tests/compiler/test_float_bits.c has the rules one by one."""

import os
import re
import shutil

import pytest
from harness import ROOT, needs_cuda

SUITE = ROOT / "tests/kernels/floats/float_bits.yaml"

pytestmark = needs_cuda


def test_a_product_that_ptxas_fuses_across_trips_keeps_its_machine_code(kfarm):
    vendor, embedded = kfarm.results(SUITE, "--on", "none", "--case", "carried_product")
    assert embedded["code_hash"] == vendor["code_hash"]
    assert "cannot tell whether ptxas fuses a multiply into the add.f32" in embedded["remarks"][0]


def test_the_same_kernel_is_optimised_once_ptxas_may_fuse_nothing(kfarm):
    vendor, embedded = kfarm.results(SUITE, "--on", "sim", "--case", "never_fused", "--set=specialize=on")
    assert embedded["status"] == "pass" and embedded["code_hash"] != vendor["code_hash"]


@pytest.mark.parametrize("flags, fuses", [("-Xptxas -O1", True), ("-Xptxas -O0", False), ("-Xptxas -Ofc=max", False)])
def test_no_fma_is_written_where_ptxas_makes_none(kfarm, flags, fuses):
    kfarm.write(
        "k.cu",
        """
        __global__ void k(float *x)
        {
            __shared__ float own[64];
            own[threadIdx.x] = x[threadIdx.x] * x[64] - x[65];
            x[threadIdx.x] = *(own + threadIdx.x % 64);
        }
        """,
    )
    ptx = kfarm("compile", "k.cu", "--block=64", "--pass=forward-shared=on", f"--flags={flags}").stdout
    assert ".shared" not in ptx[ptx.index(".entry") :] and ("fma.rn" in ptx) == fuses


def test_an_exponent_from_a_counter_keeps_its_machine_code(kfarm):
    """ptxas may peel the first trip of a loop that stays rolled, and then folds that trip's exponential."""
    vendor, embedded = kfarm.results(SUITE, "--on", "none", "--case", "folded_exp")
    assert embedded["code_hash"] == vendor["code_hash"]
    assert "cannot tell whether ptxas folds" in embedded["remarks"][0]


def test_unrolling_hands_ptxas_no_constant_exponent(kfarm):
    source = SUITE.with_suffix(".cu").read_text().replace("i * 0.37f", "(i + n) * 0.37f")
    kfarm.write(SUITE.with_suffix(".cu").name, source)
    suite = kfarm.write(SUITE.name, SUITE.read_text())
    ptx = kfarm("compile", suite, "--case", "folded_exp", "--pass=specialize=on").stdout
    body = ptx[ptx.index(".entry folded_exp") :]
    exponents = re.findall(r"ex2\.approx\S* \S+, (\S+);", body)
    assert ".local" not in body and len(exponents) == 4
    for exponent in exponents:
        zero = re.search(rf"xor\.b32 {exponent}, \S+, (\S+);", body)[1]
        assert f"ld.const.b32 {zero}, [kfarm_constants" in body


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="no GPU")
def test_a_gpu_gives_the_same_bits(kfarm):
    kfarm.env["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    kfarm.env["ASAN_OPTIONS"] += ":protect_shadow_gap=0:detect_leaks=0"
    results = kfarm.results(SUITE, "--on", "gpu")
    assert [result["status"] for result in results if result["backend"] == "embedded"] == ["pass"] * 3
