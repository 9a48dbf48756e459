"""Valid kernels on which a careless pass changes the answer, or rules out a launch. Where only a GPU shows the harm,
the test looks at its cause."""

import os
import re
import shutil

import pytest
from harness import ROOT, needs_cuda

pytestmark = needs_cuda

KERNELS = ROOT / "tests/kernels/backend"
SUITE = KERNELS / "backend.yaml"
PRAGMA = "enable_smem_spilling"

TABLE = """
    struct Step { %s int at; };
    struct Order { Step steps[8]; };
    __constant__ const Order order = {{{5}, {2}, {7}, {0}, {3}, {6}, {1}, {4}}};
    extern "C" __global__ void shuffle(int *data)
    {
        int item[8];
    #pragma unroll 1
        for (int i = 0; i < 8; i++)
            item[order.steps[i].at] = data[8 * threadIdx.x + i];
        data[threadIdx.x] = item[2] - item[3];
    }
"""

SCALE = """
    extern "C" __global__ void scale(unsigned *out, const unsigned *in, int n)
    {
        for (int i = blockIdx.x * 32 + threadIdx.x; i < 64; i += gridDim.x * 32)
            out[i] = in[i] * n;
    }
"""
SCALE_SUITE = """
    cases:
      - {name: scale, source: %s, grid: 1, block: 32, args: [{name: out, type: u32, count: 64, output: true},
         {name: in, type: u32, count: 64, fill: random_bits}, {name: n, type: i32, value: 4}]}
"""


def both_backends(kfarm, case, *options):
    results = {result["backend"]: result for result in kfarm.results(SUITE, "--case", case, *options)}
    return results["vendor"], results["embedded"]


@pytest.mark.parametrize(
    "case",
    [
        "staggered_warps",
        "staggered_by_callee",
        "split_syncwarp",
        "table_crash",
        "mutable_table",
        "const_table",
        "table_behind_pointer",
        "below_array",
        "uneven_votes",
    ],
)
def test_the_answer_stays_the_same(kfarm, case):
    assert both_backends(kfarm, case, "--on", "sim")[1]["status"] == "pass"


@pytest.mark.parametrize("case, remark", [("even_votes", "1 loops unrolled"), ("load_first", "1 loads moved")])
def test_loads_are_batched_where_that_is_safe(kfarm, case, remark):
    embedded = both_backends(kfarm, case, "--on", "sim")[1]
    assert embedded["status"] == "pass" and any(remark in each for each in embedded["remarks"])


@pytest.mark.parametrize("case", ["own_grid_barrier", "poll_in_callee", "grid_sync_in_callee", "only_launched_so"])
@pytest.mark.parametrize("mode", ["auto", "on"])
def test_blocks_that_must_be_resident_stay_so(kfarm, case, mode):
    vendor, embedded = both_backends(kfarm, case, "--on", "none", "--set", f"local-to-shared={mode}")
    assert embedded["occupancy"] == vendor["occupancy"] == 1
    assert any("fewer blocks would be resident" in remark for remark in embedded["remarks"])


def test_spills_on_top_of_the_pragma_keep_to_the_launch_bounds(kfarm):
    vendor, embedded = both_backends(kfarm, "twice", "--on", "none")
    assert embedded["occupancy"] >= vendor["occupancy"] > 0.5


@pytest.mark.parametrize("block", [["--block", "100"], ["--block", "10,10"], []])
def test_ptxas_is_never_asked_to_spill_for_a_partial_warp(kfarm, block):
    done = kfarm("compile", KERNELS / "partial_warp_spills.cu", "--explain", *block)
    assert "spill-to-shared: applied" in done.stderr and PRAGMA not in done.stdout


def with_pragma(kfarm, bound):
    text = (KERNELS / "partial_warp_spills.cu").read_text().replace("(100, 16)", f"({bound}, 16)")
    return kfarm.write("asks.cu", text.replace("{\n", f'{{\n    asm volatile(".pragma \\"{PRAGMA}\\";");\n', 1))


def test_whole_warps_are_not_narrowed_to_a_partial_one_under_the_pragma(kfarm):
    done = kfarm("compile", with_pragma(kfarm, 128), "--block", "100", "--pass", "specialize=on")
    assert ".reqntid 100" in done.stdout and PRAGMA not in done.stdout + done.stderr


def test_a_source_that_asks_for_it_with_a_partial_warp_is_warned(kfarm):
    advice = "Round the launch bounds up to whole warps"
    assert advice in kfarm("compile", with_pragma(kfarm, 100)).stderr
    suite = kfarm.write("asks.yaml", "cases: [{name: partial_warp_spills, source: asks.cu}]")
    assert [advice in (result["warning"] or "") for result in kfarm.results(suite, "--on", "none")] == [True, True]


@pytest.mark.parametrize(
    "options, fact",
    [
        (["--block", "64"], r"block = 64, 1, 1\n.*\.reqntid 64"),
        (["--pass", "scalarize-local=on"], r"at most 512 threads in a block"),
    ],
)
def test_code_that_takes_fewer_blocks_says_so(kfarm, options, fact):
    assert re.search(f"relies on: {fact}", kfarm("compile", KERNELS / "larger_block.cu", *options).stdout, re.DOTALL)


@pytest.mark.parametrize("keyword, is_folded", [("", True), ("mutable", False)])
def test_a_const_struct_is_folded_unless_a_member_is_mutable(kfarm, keyword, is_folded):
    done = kfarm("compile", kfarm.write("table.cu", TABLE % keyword), "--explain")
    assert ("scalarize-local: applied" in done.stderr) == is_folded


def test_a_winner_is_right_when_a_pointer_in_memory_leads_into_an_argument(kfarm):
    kfarm("tune", SUITE, "--case", "pointer_table", "--on", "sim", "--backend", "embedded", "--export", "tuned")
    shutil.copy(KERNELS / "exported.cu", kfarm.folder)
    aliased = """
        cases:
          - name: pointer_table
            source: tuned/winner.ptx
            backend: vendor
            grid: 1
            block: 64
            reference: {source: exported.cu}
            args:
              - {name: total, type: u32, count: 64, fill: iota, output: true}
              - name: rows
                count: 1
                fields: [{name: a, type: u32, count: 64, pointer: true}, {name: b, type: u32, same_as: total}]
              - {name: n, type: i32, value: 4}
    """
    assert "distinct buffers" in (kfarm.folder / "tuned/winner.ptx").read_text()
    assert [result["status"] for result in kfarm.results(kfarm.write("aliased.yaml", aliased), "--on", "sim")] == [
        "pass"
    ]


@pytest.mark.parametrize(
    "change, status",
    [
        (("", ""), "pass"),
        (("grid: 1", "grid: 2"), "fault"),
        (("value: 4", "value: 3"), "fault"),
        (("count: 64, fill: random_bits", "same_as: out"), "fault"),
    ],
)
def test_compiled_code_traps_on_a_launch_that_breaks_its_facts(kfarm, change, status):
    kfarm.write("scale.cu", SCALE)
    kfarm("compile", kfarm.write("own.yaml", SCALE_SUITE % "scale.cu"), "--pass", "specialize=on", "-o", "scale.ptx")
    suite = (SCALE_SUITE % "scale.ptx, backend: vendor, reference: {source: scale.cu}").replace(*change)
    (result,) = kfarm.results(kfarm.write("other.yaml", suite), "--on", "sim", status=None)
    assert result["status"] == status and (status == "pass" or "trap" in result["message"])


def test_the_header_keeps_the_facts_of_every_kernel(kfarm):
    ptx = kfarm("compile", ROOT / "suites/examples/wavefront.yaml", "--pass", "specialize=on").stdout
    assert len(set(re.findall(r"// kfarm: (\S+) relies on", ptx))) == 2


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="no GPU")
def test_all_pass_on_a_gpu(kfarm):
    kfarm.env["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    kfarm.env["ASAN_OPTIONS"] += ":protect_shadow_gap=0:detect_leaks=0"
    results = kfarm.results(SUITE, "--on", "gpu", "--backend", "embedded")
    assert {result["status"] for result in results} == {"pass"}
