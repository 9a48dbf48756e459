"""Clusters, tensor maps, wgmma and 8-bit floats: in suites, on the simulator, and under its checkers."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import PTXAS, ROOT, needs_cuda
from hopper_cases import KERNELS, copy_cases, copy_kernels, pipeline_case, pixels_case, product_cases

pytestmark = needs_cuda


def has_hopper():
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    return shutil.which(query[0]) and set(subprocess.run(query, capture_output=True).stdout.split()) == {b"9.0"}


needs_hopper = pytest.mark.skipif(not has_hopper(), reason="no GPU of sm_90")
ONE_GPU = {"CUDA_VISIBLE_DEVICES": "0"}


def simulate(kfarm, cases, *options, status=0):
    copy_kernels(kfarm.folder)
    suite = kfarm.write("suite.yaml", json.dumps({"defaults": {"backend": "vendor"}, "cases": cases}))
    return kfarm.results(suite, "--on", "sim", *options, status=status)


def failures(results):
    return [(r["case"], r["message"]) for r in results if r["status"] != "pass"]


def test_hoppers_kernels_give_the_recorded_bits_with_no_arch_named(kfarm):
    copy_kernels(kfarm.folder)
    results = kfarm.results("hopper.yaml", "--on", "sim")
    assert failures(results) == [] and {r["arch"] for r in results} == {"sm_90a"}
    last = {r["case"]: r for r in results}
    assert last["tma_gemm"]["dynamic_shared_bytes"] == 50176 and last["tma_gemm"]["cluster"] is None
    assert last["cluster_at_launch"]["cluster"] == [16, 1, 1] and last["cluster_fixed"]["cluster"] == [4, 1, 1]
    assert last["tma_gemm"]["time_us"] > 0


@pytest.mark.parametrize("checks", ["all", "memory"])
def test_every_form_of_product_and_copy_gives_numpys_answer(kfarm, checks):
    cases = [*product_cases(kfarm.folder), *copy_cases(kfarm.folder), pipeline_case(kfarm.folder)]
    cases += [{**case, "name": f"embedded_{case['name']}", "backend": "embedded"} for case in cases[-3:]]
    results = simulate(kfarm, cases, "--checks", checks)
    assert failures(results) == [] and len(results) == len(cases)


@needs_hopper
def test_a_gpu_gives_the_same_answers(kfarm):
    cases = [*product_cases(kfarm.folder), *copy_cases(kfarm.folder), pipeline_case(kfarm.folder)]
    copy_kernels(kfarm.folder)
    kfarm.write("forms.yaml", json.dumps({"defaults": {"backend": "vendor"}, "cases": cases}))
    results = kfarm.results("hopper.yaml", "crowded.yaml", "forms.yaml", "--on", "gpu", status=None, env=ONE_GPU)
    assert failures(r for r in results if r["suite"] != "crowded" or r["backend"] == "embedded") == []


def marked(lines, result, bug):
    """For each line that the message names, whether the source marks it for this bug."""
    named = re.findall(r"line (\d+)", result["message"])
    return [str(bug) in lines[int(n) - 1].partition("// !")[2].split() for n in named]


BUGS = {
    1: "deadlock",
    2: "in another block, was never initialised",
    3: "arrivals at an mbarrier that awaits 0",
    4: "deadlock",
    5: "deadlock.*4096 bytes fewer",
    6: "no wait for its mbarrier",
    7: "wgmma that may still be reading",
    8: "no wait for its mbarrier",
    9: "reads a sum",
    10: "no cp.async.bulk.wait_group",
    11: "no fence.proxy.async",
    12: "nothing orders the two",
    13: "has exited",
    14: r"of block \(0,0,0\) wrote",
}


def test_each_planted_bug_is_named_with_its_line(kfarm):
    lines = (KERNELS / "pipeline.cu").read_text().splitlines()
    results = simulate(kfarm, [pipeline_case(kfarm.folder, bug) for bug in BUGS], status=1)
    for (bug, words), result in zip(BUGS.items(), results, strict=True):
        assert result["status"] == "fault" and re.search(words, result["message"]), result["message"]
        assert any(marked(lines, result, bug)), result["message"]


def test_mistakes_with_the_librarys_barriers_are_named_with_their_line(kfarm):
    bugs = {
        1: "may not have started",
        2: "no barrier of the block",
        3: "no barrier of the cluster",
        4: "no fence.proxy.async",
        5: "deadlock.*256 bytes fewer.*is called from",
        6: "exited while this copy",
    }
    args = [
        {"name": "out", "type": "i32", "count": 128, "expect": "formula(i)"},
        {"name": "bug", "type": "i32", "value": "bug"},
    ]
    case = {"name": "exchange", "source": "exchange.cu", "vars": {"bug": [0, *bugs]}, "grid": 2, "block": 64}
    right, *results = simulate(kfarm, [{**case, "args": args}], "--no-estimate", "--timeout=20", status=1)
    lines = (KERNELS / "exchange.cu").read_text().splitlines()
    assert right["status"] == "pass"
    for (bug, words), result in zip(bugs.items(), results, strict=True):
        assert result["status"] == "fault" and re.search(words, result["message"]), result["message"]
        assert any(marked(lines, result, bug)), result["message"]


def test_a_struct_with_a_map_suits_either_toolkits_alignment_or_says_how(kfarm):
    source = """
        struct alignas(ALIGN) Map { char opaque[128]; };
        struct First { Map map; int *out; };
        struct Last { int *out; Map map; };
        extern "C" __global__ void first(First job) { *job.out = 7; }
        extern "C" __global__ void last(Last job) { *job.out = 7; }"""
    fields = [
        {"name": "map", "type": "u8", "tensor_map": {"dims": [64], "box": [64]}},
        {"name": "out", "type": "i32", "count": 1, "expect": 7},
    ]
    kfarm.write("k.cu", source)

    def case(name, fields):
        launch = {"grid": 1, "block": 1, "args": [{"name": "job", "fields": fields}]}
        return {"name": name, "source": "k.cu", "params": {"ALIGN": [64, 128]}, **launch}

    assert [r["status"] for r in simulate(kfarm, [case("first", fields)])] == ["pass"] * 2
    loose, strict = simulate(kfarm, [case("last", fields[::-1])], status=1)
    assert loose["status"] == "pass" and "'align: 128'" in strict["message"]


@pytest.mark.parametrize(
    "arg, words",
    [
        ({"same_as": "a", "offset": 8, "tensor_map": {"dims": [64], "box": [64]}}, "multiple of 16 bytes"),
        ({"same_as": "a", "offset": 80, "tensor_map": {"dims": [64], "box": [64]}}, "has 48 elements"),
        ({"type": "e4m3", "count": 4, "fill": "uniform(0, 1000)"}, "too large for e4m3"),
    ],
)
def test_a_map_or_a_fill_that_leaves_its_range_is_refused(kfarm, arg, words):
    args = [{"name": "a", "type": "u8", "count": 128}, {"name": "b", **arg}]
    case = {"name": "k", "source": "fp8.cu", "grid": 1, "block": 1, "args": args}
    copy_kernels(kfarm.folder)
    assert words in kfarm("check", kfarm.write("s.yaml", json.dumps({"cases": [case]})), status=2).stderr


def test_an_early_launch_must_wait_for_what_the_one_before_it_uses(kfarm):
    def case(how, early=True):
        args = [{"name": name, "type": "i32", "count": 64, "fill": "zeros", "expect": 0} for name in "yxw"]
        args += [{"name": "flag", "type": "i32", "count": 1, "fill": "zeros"}]
        after = {"entry": "after", "args": [*"yxw", "flag", how], "early": early}
        launch = {"grid": 1, "block": 64, "args": args, "launches": [{"entry": "before"}, after]}
        return {"name": f"how{how}{early}", "source": "dependent.cu", **launch}

    lines = (KERNELS / "dependent.cu").read_text().splitlines()
    results = simulate(kfarm, [*map(case, range(1, 6)), case(1, early=False)], "--no-estimate", status=1)
    for how, result in enumerate(results[:3], 1):
        assert result["fault"]["kind"] == "race" and "no griddepcontrol.wait" in result["message"]
        assert marked(lines, result, how) == [True, True], result["message"]
    assert failures(results[3:]) == []


def test_a_copy_lands_only_when_it_is_waited_for(kfarm):
    [result] = simulate(kfarm, [pipeline_case(kfarm.folder, 6)], "--checks", "memory", status=1)
    assert result["status"] != "pass"


@pytest.mark.parametrize(
    "change, words",
    [
        ({"box": [48, 8]}, "as many sides"),
        ({"box": [40, 8, 2]}, "40 bytes, which is no multiple of 16"),
        ({"box": [48, 300, 2]}, "1 to 256, not 300"),
        ({"swizzle": 32}, "more than the swizzle's 32"),
        ({"swizzle": 100}, "0, 32, 64 or 128"),
        ({"strides": [157, 1600]}, "multiple of 16 bytes"),
        ({"strides": [1, 160, 1600]}, "but the first"),
        ({"dims": [157, 10, 4]}, "has 4800 elements"),
        ({"oob_fill": "nan"}, "for floats"),
        ({"lower_corner": [-1]}, "a box of [channels, pixels]"),
        ({"box": [48, 8], "lower_corner": [8], "upper_corner": [-2]}, "leave no pixel"),
        ({"swizle": 32}, "did you mean"),
    ],
)
def test_a_tensor_map_that_a_driver_would_refuse_is_refused_with_its_line(kfarm, change, words):
    case = copy_cases(kfarm.folder)[0]
    case["args"][1]["tensor_map"] = {**case["args"][1]["tensor_map"], **change}
    copy_kernels(kfarm.folder)
    error = kfarm("run", kfarm.write("s.yaml", json.dumps({"cases": [case]})), "--on", "sim", status=2).stderr
    assert "s.yaml:1:" in error and words in error


def test_an_im2col_copy_must_start_among_its_maps_pixels(kfarm):
    [result] = simulate(kfarm, [pixels_case(kfarm.folder, x=7)], status=1)
    assert result["status"] == "fault" and "pixels go from -1 to 6" in result["message"]


def test_a_parameters_address_may_pass_through_32_bits(kfarm):
    """Triton reaches its tensor maps so."""
    body = """.reg .b32 %r<3>; .reg .b64 %rd<2>;
        mov.b32 %r0, n; ld.param.u32 %r1, [%r0]; cvt.u64.u32 %rd0, %r0; cvta.param.u64 %rd0, %rd0; ld.u32 %r2, [%rd0];
        ld.param.u64 %rd1, [out]; st.global.v2.u32 [%rd1], {%r1, %r2};"""
    head = ".version 8.3\n.target sm_90\n.address_size 64\n.entry k(.param .u64 out, .param .u32 n)"
    kfarm.write("k.ptx", f"{head} {{ {body} }}")
    args = [{"name": "out", "type": "u32", "count": 2, "expect": 7}, {"name": "n", "type": "u32", "value": 7}]
    case = {"name": "k", "source": "k.ptx", "grid": 1, "block": 1, "args": args, "passes": {"specialize": "on"}}
    assert [r["status"] for r in simulate(kfarm, [{**case, "backend": ["vendor", "embedded"]}])] == ["pass"] * 2


def test_a_cluster_that_a_driver_would_refuse_is_a_launch_error(kfarm):
    args = [{"name": "totals", "type": "i32", "count": 64}, {"name": "x", "type": "i32", "count": 64 * 256}]
    launch = {"source": "cluster.cu", "grid": 64, "block": 256, "args": args}
    wrong = {3: ("at_launch", "whole clusters"), 32: ("at_launch", "limit of 16"), 2: ("fixed", "requires 4 x 1 x 1")}
    cases = [{"name": f"of{n}", "entry": f"cluster_{entry}", "cluster": n, **launch} for n, (entry, _) in wrong.items()]
    for (_, words), result in zip(wrong.values(), simulate(kfarm, cases, status=None), strict=True):
        assert result["status"] == "launch-error" and words in result["message"]


def test_archs_can_ask_for_the_a_target_and_other_sources_keep_the_plain_one(kfarm):
    case = {"name": "produce", "source": "dependent.cu"}
    for archs, arch in (({}, "sm_90"), ({"archs": ["sm_90a"]}, "sm_90a")):
        assert [(r["arch"], r["status"]) for r in simulate(kfarm, [{**case, **archs}])] == [(arch, "compiled")]


def test_a_need_for_the_a_target_that_macros_hide_gets_its_remedy(kfarm):
    kfarm.write("k.cu", 'extern "C" __global__ void k() { asm volatile("wg" "mma.fence.sync.aligned;"); }')
    [result] = simulate(kfarm, [{"name": "k", "source": "k.cu"}], status=1)
    assert result["status"] == "compile-error" and "archs: [sm_90a]" in result["message"]


def test_8_bit_floats_are_compared_and_shown_as_numbers(kfarm):
    np.save(kfarm.folder / "want.npy", np.full(32, 1.125, np.float32))

    def case(name, **check):
        args = [
            {"name": "q", "type": "e4m3", "count": 32, "expect": "want.npy", **check},
            {"name": "x", "type": "f32", "count": 32, "fill": "constant(1.25)"},
            {"name": "scale", "type": "f32", "value": 1},
        ]
        return {"name": name, "source": "fp8.cu", "entry": "quantize", "grid": 1, "block": 32, "args": args}

    exact, near = simulate(kfarm, [case("exact"), case("near", tolerance={"rtol": 0.125})], status=1)
    assert exact["status"] == "wrong" and "1.25" in exact["message"] and "1.125" in exact["message"]
    assert near["status"] == "pass"


LAUNCHER_HOST = """
    #include <cuda.h>
    #include <stdio.h>
    #include "out/winner.h"
    int main(void) {
        KfarmLauncher launcher;
        CUdeviceptr totals = 0, x = 0;
        CUmodule module = NULL;
        void *args[] = {&totals, &x};
    #ifdef ON_GPU
        CUcontext context;
        if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
            cuMemAlloc(&totals, 32 * 4) || cuMemAlloc(&x, 32 * 256 * 4) || cuMemsetD32(x, 1, 32 * 256) ||
            cuModuleLoad(&module, "out/" KFARM_LAUNCHER_FILE))
            return 2;
    #endif
        int failed = kfarm_launcher_open(&launcher, &kfarm_winner, module) ||
                     kfarm_launch(&launcher, kfarm_winner.grid, kfarm_winner.block, 0, NULL, args, NULL);
    #ifdef ON_GPU
        int last;
        failed = failed || cuMemcpyDtoH(&last, totals + 31 * 4, 4) || printf("%d", last) < 0;
    #endif
        return failed;
    }"""


def launch_export(kfarm, *sources):
    copy_kernels(kfarm.folder)
    options = "--case=cluster_at_launch", "--set=together=4", "--backend=vendor", "--objective=registers"
    kfarm("tune", "hopper.yaml", "--on=sim", *options, "--budget=1", "--export=out")
    assert json.loads((kfarm.folder / "out/winner.json").read_text())["cluster"] == [4, 1, 1]
    toolkit = Path(PTXAS).resolve().parents[1]
    flags = "-Wall", "-Werror", f"-I{toolkit}/include", f"-L{toolkit}/lib64/stubs", "-xc"
    subprocess.run(["cc", *flags, kfarm.write("host.c", LAUNCHER_HOST), *sources], cwd=kfarm.folder, check=True)
    return subprocess.run(["./a.out"], cwd=kfarm.folder, capture_output=True, text=True, check=True)


def test_an_exported_winner_is_launched_in_its_clusters(kfarm):
    done = launch_export(kfarm, ROOT / "tests/kernels/backend/launcher_driver.c.in")
    assert done.stderr == "cluster_at_launch in clusters of 4\n"


@needs_hopper
def test_an_exported_winner_sums_whole_clusters_on_a_gpu(kfarm):
    assert launch_export(kfarm, "-DON_GPU", "-lcuda").stdout == "1024"


def test_passes_work_around_products_and_keep_what_ptxas_makes_of_them(kfarm):
    copy_kernels(kfarm.folder)
    results = kfarm.results("crowded.yaml", "--on", "sim", "--no-estimate")
    new = {r["case"]: r for r in results if r["backend"] == "embedded"}
    assert failures(new.values()) == [] and not re.search("serialized|injected", str(results))
    for case, words in {
        "few_bins": "specialize: applied.*scalarize-local: applied.*sink-constants: applied",
        "many_bins": "local-to-shared: applied",
        "spilling": "spill-to-shared: applied",
        "trading": "specialize: applied",
        "unbounded": "specialize: declined.*setmaxnreg counts on",
    }.items():
        assert re.search(words, str(new[case]["remarks"])), new[case]["remarks"]
    assert all(r["shared_bytes"] % 1024 == 0 for r in results) and new["spilling"]["spill_stores"] == 0


def test_the_sums_of_a_product_count_as_live_registers(kfarm):
    sums = ", ".join(f"%f{i}" for i in range(32))
    product = f"wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {{{sums}}}, %rd0, %rd0, 1, 1, 1, 0, 0;"
    zeros = "".join(f"mov.f32 %f{i}, 0f00000000;" for i in range(32))
    body = f".reg .f32 %f<32>; .reg .b64 %rd0; mov.b64 %rd0, 0; {zeros} {product} {product} ret;"
    ptx = kfarm.write("k.ptx", f".version 8.0\n.target sm_90a\n.address_size 64\n.entry k() {{ {body} }}")
    assert 32 <= json.loads(kfarm("pressure", ptx, "k").stdout)["peak"] < 48
