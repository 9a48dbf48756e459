"""`kfarm explain`, and the causes that a night gives. bench/explain_edits.py has more edits, of larger kernels."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from farm import Farm
from harness import ROOT, needs_cuda, require
from nights import Hook, write_config

from suites import write_suite

pytestmark = needs_cuda

WORK = """
extern "C" __global__ void work(float *out, const float *in, int n)
{
    __shared__ float tile[32][33];
    const int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    float x = in[i];
    tile[lane][warp] = x;
    __syncthreads();
    x += tile[31 - lane][7 - warp];
    for (int turn = 0; turn < (warp / 4 ? 6 : 50) + n % 2; turn++)
        x = x * x * 0.25f + 0.5f;
    out[i] = x;
}
"""
BUFFER = {"type": "f32", "count": "n"}
CASE = {
    "name": "work",
    "source": "work.cu",
    "backend": "vendor",
    "sizes": {"n": {"gpu": 1 << 22, "sim": 256}},
    "grid": "n // 256",
    "block": 256,
    "args": [
        {"name": "out", **BUFFER, "output": True},
        {"name": "in", **BUFFER, "fill": "uniform(0, 1)"},
        {"name": "n", "type": "i32", "value": "n"},
    ],
}
UNPADDED = ("[33]", "[32]")
TABLE = """float table[64];
    for (int k = 0; k < n % 2 + 60; k++) table[k] = x * k;
    x = table[(unsigned)(x * 1000) % 60];
    out[i] = x;"""


def write_work(kfarm, *edits, **keys):
    code = WORK
    for old, new in edits:
        assert old in code
        code = code.replace(old, new)
    kfarm.write("work.cu", code)
    return write_suite(kfarm, CASE | keys)


def store(kfarm, *edits, options=("--on", "none"), **keys):
    kfarm("run", write_work(kfarm, *edits, **keys), *options, status=None)


def explain(kfarm, *runs):
    return kfarm.json("explain", *(runs or (1, 2)), "--case", "work")


def text_at(kfarm, cause):
    return cause["line"] and (kfarm.folder / cause["file"]).read_text().splitlines()[cause["line"] - 1]


@pytest.mark.parametrize(
    ("kind", "edit", "paid"),
    [
        ("bank-conflicts", UNPADDED, "tile["),
        ("uncoalesced", ("in[i]", "in[threadIdx.x * gridDim.x + blockIdx.x]"), "float x ="),
        ("divergence", ("warp / 4", "lane / 16"), "x = x * x"),
        ("fp64", ("0.25f + 0.5f", "0.251 + 0.5"), "0.251"),
        ("local-memory", ("out[i] = x;", TABLE), "table["),
        ("atomics", ("out[i] = x;", "atomicAdd(out, x);"), "atomicAdd"),
        ("atomics", ("out[i] = x;", "atomicAdd(out + i / 32, x);"), "atomicAdd"),
        ("instructions", ("x = x * x * 0.25f + 0.5f;", "x = 0.5f + x * x / (4 + x);"), "(4 + x)"),
    ],
)
def test_the_first_cause_is_the_one_that_was_planted(kfarm, kind, edit, paid):
    store(kfarm)
    store(kfarm, edit, ("{\n", "{\n    // Every line moves down.\n\n"))
    causes = explain(kfarm)["causes"]
    assert causes[0]["kind"] == kind and paid in text_at(kfarm, causes[0])
    assert all(list(cause) == ["kind", "file", "line", "old", "new", "share", "message"] for cause in causes)
    shares = [cause["share"] for cause in causes]
    assert shares == sorted(shares, reverse=True) and 0.5 < sum(shares) < 1.02


def test_a_loop_that_ptxas_unrolls_is_no_cause_and_one_that_stays_rolled_is(kfarm):
    require(kfarm.json("doctor")["nvdisasm"], "nvdisasm, from `pip install nvidia-cuda-nvdisasm`")
    loop = ("(warp / 4 ? 6 : 50) + n % 2", "n / 16384")
    body = ("x * x * 0.25f + 0.5f", "x * x + 0.25f")
    for pragma in ("#pragma unroll 64\n", "", "#pragma unroll 1\n"):
        store(kfarm, loop, body, ("    for (int turn", pragma + "    for (int turn"))
    assert explain(kfarm)["causes"] == [] and "ptxas unrolled" in explain(kfarm)["note"]
    assert explain(kfarm, 1, 3)["causes"][0]["kind"] == "instructions"


def test_a_launch_can_be_the_cause_with_the_same_code(kfarm):
    store(kfarm)
    store(kfarm, shared_bytes=100_000)
    [cause] = explain(kfarm)["causes"]
    assert (cause["kind"], cause["old"], cause["new"], cause["line"]) == ("occupancy", 1, 0.25, None)
    assert "104,224 bytes of shared memory" in cause["message"]


def test_counts_are_of_the_real_sizes_and_of_the_sources_as_they_were(kfarm):
    store(kfarm, options=("--on", "sim"))
    store(kfarm, UNPADDED, options=("--on", "sim"))
    (kfarm.folder / "work.cu").unlink()
    (kfarm.folder / "suite.yaml").unlink()
    conflicts = 2 * 31 * (1 << 22) // 32
    [cause] = explain(kfarm)["causes"]
    assert (cause["file"], cause["old"], cause["new"]) == ("work.cu", 0, conflicts)
    assert [(gain["old"], gain["new"]) for gain in explain(kfarm, 2, 1)["causes"]] == [(conflicts, 0)]
    limit = explain(kfarm, 2)["causes"][0]
    assert (limit["kind"], limit["old"], limit["new"]) == ("bank-conflicts", None, conflicts)
    assert "an estimate for" in kfarm("explain", 1, 2).stdout


def test_what_ptxas_adds_under_a_flag_is_a_cause_without_a_share(kfarm):
    rolled = ("    for (int turn", "#pragma unroll 1\n    for (int turn")
    store(kfarm, rolled)
    store(kfarm, rolled, flags="-Xptxas -O0")
    [cause] = explain(kfarm)["causes"]
    assert (cause["kind"], cause["share"]) == ("instructions", None) and cause["new"] > 1.5 * cause["old"]


def test_a_pinned_size_is_kept(kfarm):
    store(kfarm, UNPADDED, options=("--on", "none", "--set", "n=1048576"))
    assert explain(kfarm, 1)["causes"][0]["new"] == 2 * 31 * (1 << 20) // 32


def test_harmless_edits_draw_no_cause(kfarm):
    store(kfarm)
    store(kfarm, ("turn", "step"), ("{\n", "{\n\n"))
    store(kfarm, ("[33]", "[35]"), ("0.25f", "0.125f"))
    assert explain(kfarm, 1, 2) == explain(kfarm, 1, 3) == {"causes": []}


def set_times(kfarm, *times_us):
    with closing(sqlite3.connect(kfarm.folder / "kfarm.db")) as db, db:
        for run, time_us in enumerate(times_us, 1):
            db.execute("UPDATE result SET time_us = ?, time_from = 'gpu' WHERE run = ?", (time_us, run))


def test_a_measured_change_that_nothing_accounts_for_is_said_to_be_so(kfarm):
    for edits in ([], [], [("[33]", "[35]")], [UNPADDED]):
        store(kfarm, *edits)
    set_times(kfarm, 20, 40, 40, 4000)
    same, harmless, partly = (explain(kfarm, 1, run) for run in (2, 3, 4))
    assert same["causes"] == harmless["causes"] == []
    assert all("account" in answer["note"] for answer in (same, harmless, partly))
    assert sum(cause["share"] for cause in partly["causes"]) < 0.1
    set_times(kfarm, 20, 20, 20, 20.1)
    assert explain(kfarm, 1, 4) == {"causes": []}


def test_a_cost_in_a_header_is_paid_there(kfarm):
    edits = [('extern "C"', '#include "lib/step.cuh"\nextern "C"'), ("x * x * 0.25f + 0.5f", "step(x)")]
    for literal in ("0.251f", "0.251"):
        kfarm.write("lib/step.cuh", f"__device__ float step(float x)\n{{\n    return x * x * {literal} + 0.5f;\n}}\n")
        store(kfarm, *edits)
    cause = explain(kfarm)["causes"][0]
    assert (cause["kind"], cause["file"], cause["line"]) == ("fp64", "lib/step.cuh", 3)


def test_data_files_are_found_beside_the_suite_or_said_to_be_missing(kfarm):
    (kfarm.folder / "in.bin").write_bytes(bytes(range(256)) * 64)
    args = [CASE["args"][0], {"name": "in", **BUFFER, "file": "raw(in.bin)"}, CASE["args"][2]]
    long_if_set = ("(warp / 4 ? 6 : 50)", "(in[1] ? 5000 : 0)")
    store(kfarm, long_if_set, sizes={"n": 4096}, args=args)
    found = explain(kfarm, 1)
    assert "note" not in found and "instructions" in [cause["kind"] for cause in found["causes"]]
    (kfarm.folder / "in.bin").unlink()
    missing = explain(kfarm, 1)
    assert "data files" in missing["note"] and missing["causes"][0]["kind"] == "launches"


def test_a_kernel_with_no_launch_has_the_causes_that_ptxas_states(kfarm):
    source = (ROOT / "tests/kernels/statement/wgmma.cu").read_text()
    for checked in (0, 1):
        kfarm.write("wgmma.cu", source.replace("#if CHECKED", f"#if {checked}"))
        kfarm("run", "wgmma.cu", "--backend", "vendor", "--arch", "sm_90a")
    answer = kfarm.json("explain", 1, 2)
    assert (answer["causes"][0]["kind"], answer["causes"][0]["share"]) == ("serialised-wgmma", None)
    assert "Only the compiler's figures" in answer["note"]


def test_spills_are_named(kfarm):
    shutil.copy(ROOT / "suites/seeds/spill_wide.cu", kfarm.folder)
    args = [{"name": "out", **BUFFER, "count": "16 * n"}, {"name": "in", **BUFFER, "count": "64 * n"}]
    args += [{"type": "i32", "value": value} for value in ("n", 8, 2, 2)]
    code = (kfarm.folder / "spill_wide.cu").read_text()
    for blocks in (2, 8):
        kfarm.write("spill_wide.cu", code.replace("THREADS, 6", f"THREADS, {blocks}"))
        store(kfarm, source="spill_wide.cu", entry="spill_wide", args=args)
    cause = explain(kfarm)["causes"][0]
    assert (cause["kind"], cause["old"]) == ("spills", 0) and cause["new"] > 0


def test_of_several_variants_the_one_that_slowed_is_taken(kfarm):
    for width in ("33", "33 - BROKEN"):
        store(kfarm, ("[33]", f"[{width}]"), params={"BROKEN": [0, 1]})
    assert "BROKEN=1" in kfarm("explain", 1, 2).stdout
    assert kfarm.json("explain", 1, 2, "--set", "BROKEN=0") == {"causes": []}
    assert "has those settings" in kfarm("explain", 1, 2, "--set", "BROKEN=2", status=2).stderr
    assert "'work'" in kfarm("explain", 1, 2, "--case", "wrok", status=2).stderr
    store(kfarm, ("out[i]", "nowhere[i]"))
    assert "compile-error" in kfarm("explain", 1, 3, status=2).stderr


def test_results_on_a_farm_need_the_token_and_no_agent(kfarm):
    farm = Farm(kfarm)
    agent = farm.agent("one")
    store(kfarm)
    store(kfarm, UNPADDED)
    agent.terminate()
    assert explain(kfarm)["causes"][0]["kind"] == "bank-conflicts"
    del kfarm.env["KFARM_TOKEN"]
    assert "token" in kfarm.json("explain", 1, 2, status=3)["note"]


def test_a_night_tells_the_cause_of_each_regression(kfarm):
    with Hook() as hook:
        hooks = [hook.url + "/plain", {"url": hook.url + "/slack", "shape": "slack"}]
        reports = {"junit": "junit.xml", "markdown": "report.md"}
        write_config(kfarm, on="none", webhooks=hooks, reports=reports, retry_seconds=0)
        write_work(kfarm)
        kfarm("nightly", "nightly.yaml")
        write_work(kfarm, ("out[i] = x;", TABLE))
        printed = kfarm("nightly", "nightly.yaml", status=1).stdout
    told = dict(hook.taken)
    change = told["/plain"]["changes"][0]
    assert change["causes"][0]["kind"] == "local-memory" and change["cause"].startswith(change["causes"][0]["message"])
    written = [(kfarm.folder / name).read_text() for name in ("junit.xml", "report.md")]
    assert all(change["cause"] in text for text in (printed, told["/slack"]["text"], *written))
    assert change["cause"] in json.dumps(kfarm.json("export", 2, "--format", "json"))

    write_work(kfarm, ("out[i]", "nowhere[i]"))
    changes = kfarm.json("nightly", "nightly.yaml", status=1)["changes"]
    assert all(change["cause"] for change in changes) and "nowhere" in changes[0]["cause"]


def test_a_night_keeps_to_its_time_for_causes(kfarm):
    write_config(kfarm, on="none", explain_seconds=0)
    write_work(kfarm)
    kfarm("nightly", "nightly.yaml")
    write_work(kfarm, ("out[i] = x;", TABLE))
    change = kfarm.json("nightly", "nightly.yaml", status=1)["changes"][0]
    assert change["causes"] == [] and "kfarm explain 1 2 --case work" in change["cause"]


def test_a_kernel_whose_estimate_rose_has_not_improved(kfarm):
    write_config(kfarm, on="sim")
    write_work(kfarm)
    kfarm("nightly", "nightly.yaml")
    write_work(kfarm, UNPADDED)
    night = kfarm.json("nightly", "nightly.yaml")
    assert (night["changes"], night["summary"]["helped"], night["summary"]["hurt"]) == ([], 0, 1)
    assert night["slower_estimates"][0]["causes"][0]["kind"] == "bank-conflicts"
    assert "slower by its estimate" in kfarm("compare", 1, 2).stdout
