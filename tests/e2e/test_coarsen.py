"""The passes that change the launch, on the simulator with all checkers, and how a search and its export use them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PTXAS, ROOT, needs_cuda

pytestmark = needs_cuda

TRAPS = ROOT / "tests/kernels/launches/launches.yaml"
ORDINARY = ROOT / "suites/ordinary/ordinary.yaml"
MISSES = ROOT / "suites/misses/misses.yaml"


def run(kfarm, suite, *options):
    results = kfarm.json("run", suite, "--on", "sim", "--no-estimate", *options)["results"]
    embedded = [result for result in results if result["backend"] == "embedded"]
    assert [(r["case"], r["passes"], r["message"]) for r in embedded if r["status"] != "pass"] == []
    return embedded


def remark(result, name):
    [found] = [remark for remark in result["remarks"] if remark.startswith(f"{name}: ")]
    return found


def test_each_trap_is_handled_or_declined(kfarm):
    results = run(kfarm, TRAPS)
    applied = {(r["case"], r["passes"]["coarsen"]) for r in results if "applied" in remark(r, "coarsen")}
    words = {case: {word for name, word in applied if name == case} for case in {r["case"] for r in results}}
    every = {"x4m2", "w2", "bx2", "m2"}
    assert words == {
        "early_exit": every - {"x4m2"},
        "partial_block": every - {"x4m2", "m2"},
        "aliased": every,
        "atomics": every,
        "private_array": every,
        "shuffles": every - {"x4m2"},
        "last_warp": {"w2", "bx2"},
        "uneven_blocks": {"w2"},
        "warp_synchronous": every - {"x4m2"},
        "warp_synchronous_global": set(),
        "first_warp_of_rows": every - {"x4m2"},
        "volatile_tree": {"w2", "bx2"},
        "tallies": {"x4", "w2"},
        "extremes": every,
        "swaps": every,
        "literal_divisors": every,
        "grid_wait": set(),
        "columns_int": {"x4m2"},
        "columns_unsigned": {"x4m2"},
        "columns_size_t": {"x4m2"},
    }


def test_threads_are_reordered_by_a_literal_divisor(kfarm):
    results = run(kfarm, TRAPS, "--case=columns_*", "--set=reorder-threads=on", "--set=coarsen=off")
    assert ["applied" in remark(result, "reorder-threads") for result in results] == [True] * 3


def test_the_chosen_block_fills_a_warp(kfarm):
    [result] = run(kfarm, TRAPS, "--case=uneven_blocks", "--set=coarsen=on")
    assert result["block"] == [32, 1, 1]


def test_ordinary_kernels_keep_their_bits(kfarm):
    cases = ["bias_gelu", "rms_norm", "softmax_block", "adamw", "heat", "matmul_tiled", "page_rank"]
    for result in run(kfarm, ORDINARY, "--set=coarsen=on", *(f"--case={case}" for case in cases)):
        assert "applied" in remark(result, "coarsen")


def test_the_result_has_the_launch_that_was_made(kfarm):
    [plain] = run(kfarm, ORDINARY, "--case=sobel")
    [merged] = run(kfarm, ORDINARY, "--case=sobel", "--set=coarsen=y4m2")
    assert (plain["grid"], plain["block"]) == ([5, 3, 1], [16, 16, 1])
    assert (merged["grid"], merged["block"]) == ([3, 3, 1], [16, 8, 1])
    assert merged["shared_bytes"] == 2 * plain["shared_bytes"]
    assert not any(remark.startswith(("coarsen", "reorder")) for remark in plain["remarks"])


def test_the_three_passes_build_on_each_other(kfarm):
    settings = ["--set=reorder-threads=8", "--set=reorder-blocks=yxz", "--set=coarsen=x2y2"]
    [result] = run(kfarm, ORDINARY, "--case=channels_last", *settings)
    assert all("applied" in remark(result, name) for name in ("reorder-threads", "reorder-blocks", "coarsen"))


def test_compile_gives_the_new_launch(kfarm):
    ptx = kfarm("compile", ORDINARY, "--case=rms_norm", "--pass=coarsen=w4m2").stdout
    assert "<<<(8192, 1, 1), (128, 1, 1), 2048>>> in place of <<<(16384, 1, 1), (256, 1, 1), 1024>>>" in ptx


@pytest.mark.parametrize("word", ["x3", "x64", "x4x2", "4x2", "q4", "x", "x16y16", "x-4"])
def test_bad_factors_are_refused(kfarm, word):
    done = kfarm("compile", ORDINARY, "--case=jacobi", f"--pass=coarsen={word}", status=2)
    assert "factors such as 4, x4m4" in done.stderr


def test_a_case_with_no_axes_is_searched_for_factors_and_can_be_resumed(kfarm):
    chosen = [MISSES, "--case=one_each", "--set=variant=written", "--set=n=1048576", "--on=sim"]
    found = kfarm.json("tune", *chosen, "--budget=6", "--export=tuned")
    assert set(found["best"]["passes"]) == {"specialize", "coarsen"}
    assert found["best"]["passes"]["coarsen"] != "off"
    assert found["best"]["grid"] < found["baseline"]["grid"]
    exported = json.loads((kfarm.folder / "tuned/winner.json").read_text())
    assert "grid = 4096, 1, 1" in exported["assumptions"]
    assert kfarm.json("tune", "--resume", found["run"], "--budget=7")["evaluations"] == 7


def test_the_simulator_searches_no_code_that_it_could_not_time(kfarm):
    found = kfarm.json("tune", ORDINARY, "--case=swiglu", "--on=sim", "--budget=4")
    trials = kfarm.json("export", found["run"], "--format=json")["results"]
    assert all(trial["time_us"] and not trial["passes"] for trial in trials)


def test_launch_bounds_are_overridden_only_where_there_are_some(kfarm):
    def flags(case):
        found = kfarm.json("tune", MISSES, f"--case={case}", "--set=variant=written", "--backend=vendor", "--budget=8")
        return " ".join(trial["flags"] for trial in kfarm.json("export", found["run"], "--format=json")["results"])

    assert "-override-directive-values" in flags("idle_bounds")
    assert "-override-directive-values" not in flags("one_each")


def build_with_winner(kfarm, source, *link):
    pinned = ["--set=coarsen=w4m2", "--set=rows=5", "--backend=embedded", "--on=sim", "--budget=2"]
    kfarm("tune", ORDINARY, "--case=rms_norm", *pinned, "--objective=shared_bytes", "--export=tuned")
    toolkit = Path(PTXAS).resolve().parents[1]
    folders = ["-I.", f"-I{toolkit}/include", f"-L{toolkit}/lib64/stubs"]
    subprocess.run(["cc", "-Wall", "-Werror", *folders, "-xc", source, *link], cwd=kfarm.folder, check=True)


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="no GPU")
def test_a_coarsened_winner_and_its_example_run_on_a_gpu(kfarm):
    def output(*command, folder=kfarm.folder):
        return subprocess.check_output(command, cwd=folder, text=True)

    build_with_winner(kfarm, TRAPS.with_name("gpu_host.c.in"), "-lcuda")
    assert output("./a.out").split() == ["winner", "original"]
    build_with_winner(kfarm, "tuned/example.c", "-lcuda")
    assert output("../a.out", folder=kfarm.folder / "tuned") == "ran the winner\n"
    assert "the fallback" in output("../a.out", "width=512", folder=kfarm.folder / "tuned")


def test_the_launcher_gives_the_winner_its_own_launch_and_the_original_any_other(kfarm):
    build_with_winner(kfarm, TRAPS.with_name("host.c.in"), "-no-pie", "-Wl,--unresolved-symbols=ignore-all")
    assert b".text.rms_norm_kfarm_original" in (kfarm.folder / "tuned/launcher.cubin").read_bytes()
    assert subprocess.check_output([kfarm.folder / "a.out"], text=True).splitlines() == [
        "rms_norm 3 128 2048",
        "rms_norm_kfarm_original 5 256 2048",
        "rms_norm_kfarm_original 3 128 2048",
        "rms_norm_kfarm_original 5 256 1024",
    ]


def test_auto_takes_light_kernels_and_leaves_tuned_ones(kfarm):
    def is_coarsened(case):
        return "in place of" in kfarm("compile", ORDINARY, f"--case={case}", "--pass=coarsen=auto").stdout

    assert is_coarsened("swiglu")
    assert not is_coarsened("momentum4")
