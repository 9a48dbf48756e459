"""`kfarm tune SUITE`, on the simulator's estimate."""

import json
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from farm import Farm
from harness import needs_cuda, wait_for

from suites import count_suite, scale_suite

# The kernel counts to its second argument, so its time is lowest where that is.
BOWL = {"vars": {"a": list(range(12)), "b": list(range(12))}, "rounds": "1 + 20 * (abs(a - 7) + abs(b - 3))"}

# ROUNDS changes the time and nothing else. SKIP is faster still, and wrong.
SLOW = """
extern "C" __global__ void scale(float *out, const float *in, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    __shared__ volatile float room[ROOM];
    if (i >= n || SKIP)
        return;
    room[threadIdx.x] = in[i];
    float value = 0;
    for (int round = 0; round < ROUNDS; round++)
        value = room[threadIdx.x];
    out[i] = value;
}
"""


def tried(kfarm, run):
    return kfarm.json("export", run)["results"]


def variants(kfarm, run):
    return [result["variant"] for result in tried(kfarm, run)]


def stored(kfarm):
    try:
        with closing(sqlite3.connect(f"file:{kfarm.folder}/kfarm.db?mode=ro", uri=True, timeout=30)) as db:
            return db.execute("SELECT variant, finished_at FROM results").fetchall()
    except sqlite3.OperationalError:
        return []


def test_the_model_finds_the_best_within_its_budget_and_a_seed_repeats_it(kfarm):
    suite = count_suite(kfarm, 1, **BOWL)
    found = kfarm.json("tune", suite, "--budget", 30, "--seed", 1)
    assert (found["evaluations"], found["best"]["params"]) == (30, {"a": 7, "b": 3})
    assert (found["best"]["checked_against"], found["baseline"]["params"]) == ("baseline", {"a": 0, "b": 0})
    assert found["speedup"]["time_from"] == "model" and found["speedup"]["low"] is None
    assert {effect["axis"] for effect in found["effects"]} == {"a", "b"}
    kfarm("tune", suite, "--budget", 30, "--seed", 1, "--jobs", 1)
    kfarm("tune", suite, "--budget", 6, "--seed", 2)
    assert len(set(variants(kfarm, 1))) == 30 and variants(kfarm, 1) == variants(kfarm, 2)
    assert variants(kfarm, 3) != variants(kfarm, 1)[:6]


def test_a_wrong_or_over_limit_variant_cannot_win(kfarm):
    params = {"ROUNDS": [400, 1], "SKIP": [0, 1], "ROOM": [64, 1024]}
    suite = scale_suite(kfarm, SLOW, params=params, constraints=["ROUNDS == 400 or SKIP or ROOM > 64"])
    assert kfarm.json("tune", suite)["best"]["params"] == {"ROUNDS": 1, "SKIP": 0, "ROOM": 1024}

    front = kfarm.json("tune", suite, "--objective", "shared_bytes,time_us")["front"]
    assert [(result["params"]["ROUNDS"], result["shared_bytes"]) for result in front] == [(400, 256), (1, 4096)]

    limited = scale_suite(kfarm, SLOW, params=params, limits={"shared_bytes": 256}, constraints=["ROOM > 64 or SKIP"])
    assert kfarm.json("tune", limited, "--set", "SKIP=0", status=1)["best"] is None


def test_a_billion_points_under_tight_constraints_are_sampled(kfarm):
    names = "abcdefghi"
    suite = count_suite(
        kfarm,
        1,
        rounds="1 + 10 * (b + c + d)",
        vars={name: list(range(1, 11)) for name in names},
        constraints=["a == i + 7", "e * f == 12", "(g + h) % 5 == 0"],
    )
    found = kfarm.json("tune", suite, "--budget", 16)
    assert list(found["baseline"]["params"].values()) == [8, 1, 1, 1, 2, 6, 1, 4, 1]
    points = [result["params"] for result in tried(kfarm, 1)]
    assert len(points) == 16
    assert all(p["a"] == p["i"] + 7 and p["e"] * p["f"] == 12 and (p["g"] + p["h"]) % 5 == 0 for p in points)


@needs_cuda
def test_no_flags_are_tried_on_a_source_that_does_not_compile(kfarm):
    kfarm.write("broken.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.entry broken() { nonsense; }\n")
    path = kfarm.write("broken.yaml", "cases: [{name: broken, source: broken.ptx, grid: 1, block: 1, args: []}]")
    assert kfarm.json("tune", path, status=1)["evaluations"] == 2  # one for each backend


@needs_cuda
def test_auto_flags_leave_numerics_alone_and_the_same_code_is_timed_once(kfarm):
    suite = scale_suite(kfarm, flags="auto", backend=None)
    report = kfarm("tune", suite, "--budget", 20, "--jobs", 1).stdout
    heading = report.splitlines()[0]
    assert heading.endswith("variant") and len(heading) <= 80, "long names must not push the figures off the screen"
    results = tried(kfarm, 1)
    assert {result["backend"] for result in results} == {"vendor", "embedded"}
    assert any("--maxrregcount=" in result["flags"] for result in results)
    assert not any("-O0" in result["flags"] or "fast" in result["flags"] for result in results)
    borrowed = [result for result in results if any("not timed" in remark for remark in result["remarks"])]
    assert borrowed and all(result["status"] == "pass" and result["time_us"] for result in borrowed)
    assert len(kfarm.results(suite)) == 2


def test_a_search_begins_with_what_was_best_at_other_sizes(kfarm):
    suite = count_suite(kfarm, 1, sizes={"n": 1}, **BOWL)
    kfarm("run", suite, "--set", "a=7")
    assert kfarm.json("tune", suite, "--budget", 3, "--set", "n=2")["best"]["params"] == {"a": 7, "b": 3}
    cold = kfarm.json("tune", suite, "--budget", 3, "--set", "n=3", "--no-warm-start")
    assert cold["best"]["params"] != {"a": 7, "b": 3}


def test_a_killed_search_resumes_with_nothing_measured_twice(kfarm):
    suite = count_suite(kfarm, 1, **BOWL)
    search = kfarm.start("tune", suite, "--time", "1h", "--batch", 1, "--jobs", 1, stderr=subprocess.DEVNULL)
    wait_for(lambda: len(stored(kfarm)) >= 4, "some results")
    search.send_signal(signal.SIGKILL)
    search.wait()
    before = stored(kfarm)
    budget = min(len(before) + 6, 144)
    assert kfarm.json("tune", "--resume", 1, "--budget", budget)["evaluations"] == budget
    after = stored(kfarm)
    assert len(after) == len(dict(after)) == budget and set(before) <= set(after)

    kfarm.write("count.ptx", (kfarm.folder / "count.ptx").read_text() + "// edited\n")
    assert "the sources would differ" in kfarm("tune", "--resume", 1, status=2).stderr
    assert kfarm.json("export", 1)["state"] == "finished"


def test_a_search_ends_when_its_time_is_up(kfarm):
    suite = count_suite(kfarm, 1, vars={name: list(range(100)) for name in "abc"})
    found = kfarm.json("tune", suite, "--time", "0.3s")
    assert found["complete"] and found["best"] and "not-run" not in {result["status"] for result in tried(kfarm, 1)}


def test_a_farm_makes_the_same_search_and_resumes_it(kfarm):
    suite = count_suite(kfarm, 1, **BOWL)
    kfarm("tune", suite, "--budget", 16)
    local = variants(kfarm, 1)
    farm = Farm(kfarm)
    farm.agent("one", "--jobs", 1)
    farm.agent("two", "--jobs", 1)
    kfarm("tune", suite, "--budget", 16, "--export", "out")
    assert variants(kfarm, 1) == local and ".entry count" in (kfarm.folder / "out/winner.ptx").read_text()
    assert kfarm.json("tune", suite, "--resume", 1, "--budget", 20)["evaluations"] == 20
    assert farm.sql("SELECT count(*), count(DISTINCT variant) FROM results") == [(20, 20)]


HOST = """
#include "out/winner.h"
static int holds(uint64_t out, uint64_t in, int n)
{
    void *args[] = {&out, &in, &n};
    return kfarm_assumptions_hold(&kfarm_winner, kfarm_winner.grid, kfarm_winner.block, 0, args);
}
int main(void)
{
    return !(FACTOR == 3 && !kfarm_fallback.is_specialised && holds(4096, 8192, 128) && !holds(4096, 8192, 127) &&
             !holds(4100, 8192, 128) && !holds(4096, 4352, 128));
}
"""

DIVIDE = """
extern "C" __global__ void scale(float *out, const float *in, int n)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, at = i;
    for (int round = 0; round < 20; round++)
        at = (at * FACTOR + 1) % unsigned(n);
    out[i] = in[at];
}
"""


def test_a_specialised_winner_is_exported_with_a_check_and_a_fallback(kfarm):
    keys = {"backend": None, "passes": {"specialize": ["off", "on"]}, "params": {"FACTOR": 3}, "sizes": {"n": 128}}
    best = kfarm.json("tune", scale_suite(kfarm, DIVIDE, **keys), "--export", "out")["best"]
    out = kfarm.folder / "out"
    described = json.loads((out / "winner.json").read_text())
    assert described["variant"] == best["variant"] and "n = 128" in described["assumptions"]
    assert described["fallback"]["passes"].get("specialize") != "on" and (out / "fallback.ptx").exists()
    assert (out / "winner.flags").read_text() == f"-arch={best['arch']} -DFACTOR=3\n"
    if best["cubin_hash"]:
        assert (out / "winner.cubin").read_bytes().startswith(b"\x7fELF")
    subprocess.run(["cc", "-Wall", "-Werror", kfarm.write("host.c", HOST), "-o", out / "host"], check=True)
    subprocess.run([out / "host"], check=True)
    if shutil.which("nvcc"):
        subprocess.run(["nvcc", "-c", "example.c"], cwd=out, check=True)


@pytest.mark.parametrize(
    "keys, options, message",
    [
        ({}, ["--objective", "regsters"], "did you mean 'registers'"),
        ({}, ["--time", "soon"], "--time takes a duration"),
        ({}, ["--on", "none"], "run and checked"),
        ({"grid": None}, [], "has no grid"),
        ({"constraints": ["v > 9"]}, [], "no baseline"),
        ({"constraints": ["4 // (v - 1)"]}, [], "with v=1"),
        ({"entry": "cuont"}, [], "cuont"),
    ],
)
def test_bad_input_is_refused_with_its_cause(kfarm, keys, options, message):
    assert message in kfarm("tune", count_suite(kfarm, 3, **keys), *options, status=2).stderr
