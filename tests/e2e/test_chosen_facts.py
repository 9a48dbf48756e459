"""`specialize` takes the facts that the user leaves it, and its code is right wherever those hold."""

import re

import pytest
from harness import needs_cuda

pytestmark = needs_cuda

SOURCE = """
    struct Shape { int spare, count; };
    __constant__ unsigned bias;

    extern "C" __global__ void shift(unsigned *out, const unsigned *in, int step, Shape shape, float scale)
    {
        for (int k = 0, i = 8 * threadIdx.x; k < shape.count; k++)
            out[i + k + 1] = in[i + k] % 1000 / scale + step + bias;
    }
"""
SUITE = """
    cases:
      - name: shift
        source: shift.cu
        grid: 1
        block: 32
        globals: [{name: bias, type: u32, value: 5}]
        args:
          - {name: out, type: u32, count: 256, output: true}
          - {name: in, type: u32, count: 256, fill: random_bits}
          - {name: step, type: i32, value: 3}
          - {name: shape, fields: [{name: spare, type: i32, value: 1}, {name: count, type: i32, value: 4}]}
          - {name: scale, type: f32, value: 2.5}
"""
BUFFERS = "arguments 0, 1 are distinct buffers, aligned to 256 bytes"
STEP, SCALE = "argument 2 = 3", "argument 4 = 1075838976"
COUNT, BIAS = "argument 3 has 4 bytes at 4 = 4", "'bias' has 4 bytes at 0 = 5"
ALL = {BUFFERS, STEP, SCALE, COUNT, BIAS}


def compile_with(kfarm, mode="on", name="", key=""):
    kfarm.write("shift.cu", SOURCE)
    suite = SUITE.replace(f"{{name: {name},", f"{{name: {name}, {key},")
    ptx = kfarm("compile", kfarm.write("own.yaml", suite), "--pass", f"specialize={mode}").stdout
    kfarm.write("shift.ptx", ptx)
    return set(re.findall(r"relies on: ((?!block|grid).*)", ptx))


def run_changed(kfarm, old, new):
    suite = SUITE.replace(
        "source: shift.cu", "source: shift.ptx\n        backend: vendor\n        reference: {source: shift.cu}"
    )
    (result,) = kfarm.results(kfarm.write("other.yaml", suite.replace(old, new)), "--on", "sim", status=None)
    return result["status"]


@pytest.mark.parametrize(
    "mode, facts",
    [("on", ALL), ("no-floats", ALL - {SCALE}), ("values", ALL - {BUFFERS}), ("buffers", {BUFFERS}), ("shape", set())],
)
def test_a_mode_chooses_kinds_of_fact(kfarm, mode, facts):
    assert compile_with(kfarm, mode) == facts


def test_a_mode_leaves_out_one_fact_of_one_argument(kfarm):
    assert compile_with(kfarm, "no-value-2") == ALL - {STEP}
    assert compile_with(kfarm, "no-value-3") == ALL - {COUNT}
    assert compile_with(kfarm, "no-alignment-1") == compile_with(kfarm, "on", "in", "assume: distinctness") != ALL
    assert compile_with(kfarm, "no-distinctness-0") == compile_with(kfarm, "on", "out", "assume: alignment") != ALL


def test_the_search_learns_which_facts_to_leave_out(kfarm):
    kfarm.write("shift.cu", SOURCE)
    told = kfarm("compile", kfarm.write("own.yaml", SUITE), "--pass=specialize=list", "--explain").stderr
    words = set(re.search("specialize: worth trying: (.*)", told)[1].split())
    assert {"on", "no-value-2", "no-value-3", "no-distinctness-0", "no-alignment-1"} <= words
    assert not {"no-value-0", "all-floats"} & words


@pytest.mark.parametrize(
    "name, fact, old, new",
    [
        ("step", STEP, "value: 3", "value: 4"),
        ("scale", SCALE, "value: 2.5", "value: 0.5"),
        ("count", COUNT, "value: 4", "value: 6"),
        ("bias", BIAS, "value: 5", "value: 6"),
    ],
)
def test_a_value_traps_if_it_changes_unless_it_is_said_to_vary(kfarm, name, fact, old, new):
    compile_with(kfarm)
    assert run_changed(kfarm, old, new) == "fault"
    assert compile_with(kfarm, name=name, key="varies: true") == ALL - {fact}
    assert run_changed(kfarm, old, new) == "pass"


def test_a_buffer_that_is_only_aligned_may_be_another(kfarm):
    facts = compile_with(kfarm, name="in", key="assume: alignment")
    assert facts - ALL == {"arguments 0 are distinct buffers", "arguments 0, 1 are aligned to 256 bytes"}
    assert run_changed(kfarm, "count: 256, fill: random_bits", "same_as: out") == "pass"


def test_a_buffer_that_is_only_distinct_is_read_by_words(kfarm):
    compile_with(kfarm)
    assert "ld.global.nc.v4" in (kfarm.folder / "shift.ptx").read_text()
    assert "arguments 0 are aligned to 256 bytes" in compile_with(kfarm, name="in", key="assume: distinctness")
    ptx = (kfarm.folder / "shift.ptx").read_text()
    assert "ld.global.nc" in ptx and "ld.global.nc.v" not in ptx
