"""`kfarm explain --sass`: machine code by source line."""

import pytest
from harness import needs_cuda, require

from suites import COUNT_PTX, count_suite, write_suite

pytestmark = needs_cuda

HEADER = "__device__ inline float square(float x)\n{\n    return x * x;\n}\n"
KERNEL = """#include "square.h"
extern "C" __global__ void other(float *out) { out[0] = sinf(out[1]); }
extern "C" __global__ void __launch_bounds__(1024, 2) hoard(float *out, const volatile float *in)
{
    float kept[%d], sum = 0;
    for (int i = 0; i < sizeof kept / 4; i++)
        kept[i] = in[i];
    __syncthreads();
    for (int i = sizeof kept / 4 - 1; i >= 0; i--)
        sum = fmaxf(sum, in[0]) + kept[i];
    out[threadIdx.x] = square(sum);
}
"""


@pytest.fixture
def build(kfarm):
    require(kfarm.json("doctor")["nvdisasm"], "nvdisasm, from `pip install nvidia-cuda-nvdisasm`")
    kfarm.write("square.h", HEADER)

    def run(code, backend="vendor"):
        kfarm.write("hoard.cu", code)
        kfarm("run", write_suite(kfarm, {"name": "hoard", "source": "hoard.cu"}), "--backend", backend)

    return run


def by_line(kfarm, *runs):
    return {(line["file"], line["line"]): line for line in kfarm.json("explain", *runs, "--sass")["sass"]}


def opcodes(instructions):
    return {instruction["text"].split()[0].split(".")[0] for instruction in instructions}


@pytest.mark.parametrize("backend", ["vendor", "embedded"])
def test_each_instruction_is_listed_at_its_line(kfarm, build, backend):
    build(KERNEL % 4, backend)
    lines = by_line(kfarm, 1)
    assert opcodes(lines["square.h", 3]["instructions"]) == {"FMUL"} and "BAR" in opcodes(
        lines["hoard.cu", 8]["instructions"]
    )
    assert "STG" in opcodes(lines["hoard.cu", 11]["instructions"]) and ("hoard.cu", 2) not in lines
    assert "NOP" not in opcodes(each for line in lines.values() for each in line["instructions"])


def test_a_comparison_has_only_the_lines_that_differ_and_marks_spills(kfarm, build):
    build(KERNEL % 4)
    build("// Every line moves.\n" + KERNEL % 40)
    lines = by_line(kfarm, 1, 2)
    spills = [each for line in lines.values() for each in line["added"] if each["spill"]]
    assert opcodes(spills) == {"STL", "LDL"} and not lines["hoard.cu", 8]["removed"]
    # Its multiplication has other registers now.
    assert "FMUL" not in opcodes(lines.get(("square.h", 3), {}).get("added", []))
    said = kfarm("explain", 1, 2, "--sass").stdout
    assert "hoard.cu:8: kept[i] = in[i];  (instructions: " in said and "// spill" in said
    assert by_line(kfarm, 1, 1) == {}


def test_a_ptx_source_has_its_own_lines_if_ptxas_is_asked_for_them(kfarm, build):
    kfarm("run", count_suite(kfarm, 1), "--on", "none")
    kfarm("run", count_suite(kfarm, 1, flags="-Xptxas -lineinfo"), "--on", "none")
    assert list(by_line(kfarm, 1)) == [(None, None)]
    store = COUNT_PTX.lstrip().split("\n").index("    st.global.u32 [%out], 7;") + 1
    assert "STG" in opcodes(by_line(kfarm, 2)["count.ptx", store]["instructions"])


def test_what_is_missing_is_named(kfarm, build):
    build(KERNEL % 4)
    said = kfarm("explain", 1, "--sass", env={"KFARM_NVDISASM": "absent"}, status=3).stderr
    assert "pip install nvidia-cuda-nvdisasm" in said
    assert "no cubin with a kernel named" in kfarm("disassemble", "hoard.cu", "hoard", status=2).stderr
