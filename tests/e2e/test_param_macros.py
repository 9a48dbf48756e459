"""A param of any name reaches the source, under every front end."""

import json
import shutil

import pytest
from harness import needs_cuda

FRONT_ENDS = [
    pytest.param("nvrtc", marks=needs_cuda),
    pytest.param("nvcc", marks=needs_cuda),
    pytest.param("clang", marks=pytest.mark.skipif(not shutil.which("clang"), reason="no clang")),
]
TOTAL = """
extern "C" __global__ void total(T *y, const T *x, int n)
{
    T sum = 0;
#pragma unroll STEPS
    for (int i = 0; i < n; i++) sum += x[i * width + threadIdx.x];
    y[threadIdx.x] = sum;
}
"""


def run(kfarm, source, status=0, **keys):
    kfarm.write("total.cu", source)
    case = {"name": "total", "source": "total.cu", "backend": "vendor", **keys}
    return kfarm.results(
        kfarm.write("suite.yaml", json.dumps({"cases": [case]})), "--on=none", "--arch=sm_80", status=status
    )


@needs_cuda
@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_param_sets_the_unroll_count_and_spares_the_front_ends_headers(kfarm, front_end):
    rolled, unrolled = run(kfarm, TOTAL, front_end=front_end, params={"T": "float", "width": 32, "STEPS": [1, 16]})
    assert rolled["code_bytes"] < unrolled["code_bytes"]


@needs_cuda
def test_nvcc_finds_the_unroll_count_in_a_header_too(kfarm):
    kfarm.write("total.h", TOTAL.replace("T ", "float ").replace("width", "32"))
    (result,) = run(kfarm, '#include "total.h"', front_end="nvcc", params={"STEPS": 16})
    assert result["status"] == "compiled"


@needs_cuda
def test_a_param_that_clashes_with_a_library_is_named(kfarm):
    source = '#include <cuda_fp16.h>\nextern "C" __global__ void total() {}'
    (result,) = run(kfarm, source, front_end="nvrtc", params={"half2": 1, "TILE": 2}, status=1)
    assert "The param half2 becomes a macro" in result["message"] and "under vars" in result["message"]


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_param_that_the_source_redefines_draws_a_warning(kfarm, front_end):
    source = '#define TILE 1\n#ifndef ROWS\n#define ROWS 1\n#endif\nextern "C" __global__ void total() {}'
    (result,) = run(kfarm, source, front_end=front_end, params={"TILE": 8, "ROWS": 2})
    assert "the source redefines TILE, so" in result["warning"]


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_param_that_a_header_undefines_first_draws_it_too(kfarm, front_end):
    kfarm.write("sizes.h", "#undef TILE\n#define TILE 1\n")
    source = '#include "sizes.h"\nextern "C" __global__ void total() {}\n#undef ROWS'
    kept, replaced = run(kfarm, source, front_end=front_end, params={"TILE": [1, 8], "ROWS": 2})
    assert not kept["warning"] and "the source redefines TILE, so" in replaced["warning"]
