"""A farm's everyday work: placement, sharing, and what happens when a part of it goes away."""

import json
import os
import re
import signal
import subprocess

import numpy
import pytest
from farm import Farm
from harness import ROOT, require, wait_for

from suites import SCALE, count_suite, scale_suite, statuses

SLOW = 300000  # rounds: long enough to act while a run of such variants is under way


def detach(kfarm, *args):
    return int(kfarm("run", *args, "--detach", "--no-estimate").stdout)


def wait_for_results(farm, run, count=1):
    wait_for(lambda: farm.api(f"runs/{run}")["done"] >= count, "results")


def test_files_travel_by_hash_and_every_command_works_through_the_farm(kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    count = 700000  # several chunks
    numpy.save(kfarm.folder / "want.npy", numpy.arange(count, dtype="f4") * 5)
    kfarm.write("inc/factor.h", "#define FACTOR 5\n")
    code = "#include <factor.h>\n" + SCALE
    suite = scale_suite(kfarm, code, out={"expect": "want.npy"}, sizes={"n": count}, include_dirs=["inc"])
    assert kfarm.json("check", suite)["variants"] == 1
    run = kfarm.json("run", suite, "--label", "over there", "--checks", "memory")
    assert [(r["status"], r["agent"]) for r in run["results"]] == [("pass", "a")]
    assert json.loads(kfarm("export", "over there").stdout) == run == kfarm.json("attach", run["run"])
    assert re.search(r"finished +1/1 .* over there\n(.|\n)*\na +idle", kfarm("status").stdout)
    assert not (kfarm.folder / "kfarm.db").exists() and list((farm.dir / "runs").iterdir()) == []

    assert farm.api(f"runs/{run['run']}")["results"] == run["results"]
    (series,) = farm.api("series?case=scale")["series"]
    assert [point["registers"] for point in farm.api(f"series/{series['series']}")["points"]] == [
        run["results"][0]["registers"]
    ]
    assert farm.request("/healthz") == (200, "ok\n") and farm.request("/api/v1/runs/99")[0] == 404
    assert 'kfarm_results_total{status="pass"} 1\n' in farm.request("/metrics")[1]
    assert kfarm("run", scale_suite(kfarm, args=[]), status=2).stderr.startswith("suite.yaml:")


def test_jobs_go_only_where_they_can_run_and_say_what_they_wait_for(kfarm):
    farm = Farm(kfarm)
    farm.agent("plain")
    suite = count_suite(kfarm, 2)
    run = detach(kfarm, suite, "--tag", "lab")
    wait_for(lambda: "simulates with the tag lab; none is connected" in kfarm("status").stdout, "the reason")
    farm.agent("tagged", "--tag", "lab")
    assert [result["agent"] for result in kfarm.json("attach", run)["results"]] == ["tagged"] * 2

    ended = kfarm("run", suite, "--on", "gpu", "--wait", 2, "--json", status=3)
    assert "Waiting for an agent with a working sm_90 GPU" in ended.stderr
    assert [(r["status"], r["message"][:25]) for r in json.loads(ended.stdout)["results"]] == [
        ("not-run", "it waited 2 s for an agen")
    ] * 2


def test_a_small_run_is_not_stuck_behind_a_large_one_and_priority_goes_first(kfarm):
    farm = Farm(kfarm)
    large, small = detach(kfarm, count_suite(kfarm, 160)), detach(kfarm, count_suite(kfarm, 8))
    urgent = detach(kfarm, count_suite(kfarm, 40), "--priority", 5)
    farm.agent("a", "--jobs", 1)
    kfarm("attach", large)
    order = [run for (run,) in farm.sql("SELECT run FROM result ORDER BY id")]
    last = {run: position for position, run in enumerate(order)}
    assert last[urgent] < 40 + 24 and last[small] < 40 + 8 + 32


def test_cancel_keeps_what_is_done(kfarm):
    farm = Farm(kfarm)
    farm.agent("a", "--jobs", 1)
    run = detach(kfarm, count_suite(kfarm, 400, SLOW))
    wait_for_results(farm, run, 2)
    kfarm("cancel", run)
    ended = kfarm.json("attach", run, status=3)
    assert (ended["state"], len(ended["results"])) == ("cancelled", 400)
    assert statuses(ended["results"])[:2] == ["unchecked", "pass"] and ended["results"][-1]["status"] == "not-run"
    assert statuses(kfarm.results(count_suite(kfarm, 2))) == ["unchecked", "pass"]


def test_sigterm_drains(kfarm):
    farm = Farm(kfarm)
    agent = farm.agent("a", "--jobs", 1)
    run = detach(kfarm, count_suite(kfarm, 400, SLOW))
    wait_for_results(farm, run)
    for pid, arguments in kfarm.processes().items():
        if pid == agent.pid or arguments[1:] == ["worker"]:
            os.kill(pid, signal.SIGTERM)
    assert agent.wait(120) == 0
    wait_for(lambda: not farm.agents(), "the agent's goodbye", 10)
    summary = farm.api(f"runs/{run}")
    assert summary["done"] % 8 == 0 and summary["done"] < 400 and summary["failed"] == 0
    farm.coordinator.terminate()
    assert farm.coordinator.wait(30) == 0


def test_results_made_while_the_coordinator_is_away_outlive_the_agent(kfarm):
    farm = Farm(kfarm)
    agent = farm.agent("a", "--jobs", 1)
    run = detach(kfarm, count_suite(kfarm, 8, 3 * SLOW))
    wait_for_results(farm, run)
    farm.coordinator.kill()
    farm.coordinator.wait()
    missing = {position for (position,) in farm.sql("SELECT position FROM owed")}

    def spooled():
        """Counting would not do: the spool may also hold a result that was stored but not acknowledged."""
        files = kfarm.folder.glob("a.cache/agents/*/spool*/" + "?" * 64)
        return {int(re.search(rb'"position":(-?\d+)', file.read_bytes())[1]) for file in files}

    wait_for(lambda: missing <= spooled(), "the spool")
    agent.kill()
    agent.wait()
    farm.start()
    farm.agent("a", on="none")  # it cannot run anything anew
    assert missing and statuses(kfarm.json("attach", run)["results"]) == ["unchecked"] + ["pass"] * 7


def test_a_silent_agents_jobs_go_to_another(kfarm):
    farm = Farm(kfarm, "lease_seconds: 2")
    frozen = farm.agent("frozen", "--jobs", 1)
    run = detach(kfarm, count_suite(kfarm, 16, SLOW))
    wait_for_results(farm, run)
    frozen.send_signal(signal.SIGSTOP)
    farm.agent("other")
    results = kfarm.json("attach", run)["results"]
    assert len(results) == 16 and {result["agent"] for result in results} == {"frozen", "other"}
    frozen.send_signal(signal.SIGCONT)
    wait_for(lambda: "frozen" in farm.agents(), "the agent to come back")


def test_the_caches_keep_to_their_limits(kfarm):
    farm = Farm(kfarm, "files_limit_gb: 1e-6")
    agent = farm.agent("a", "--config", kfarm.write("agent.yaml", "cache_limit_gb: 1e-5"))
    numpy.save(kfarm.folder / "in.npy", numpy.ones(10000, "f4"))
    suite = scale_suite(kfarm, into={"file": "in.npy"}, sizes={"n": 10000}, params={"X": [1, 2, 3, 4]})
    assert statuses(kfarm.results(suite)) == ["unchecked"] + ["pass"] * 3
    agent.terminate()
    agent.wait(60)
    assert sum(path.stat().st_size for path in (kfarm.folder / "a.cache/store").iterdir()) <= 10000
    assert sum(path.stat().st_size for path in (farm.dir / "files").iterdir()) <= 1000


@pytest.fixture
def small_disk(kfarm):
    folder = kfarm.folder / "farm"
    folder.mkdir()
    require(subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "none", folder]).returncode == 0, "to mount")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill_disk(folder):
    with pytest.raises(OSError), open(folder / "ballast", "wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(65536))
    return folder / "ballast"


def test_a_full_disk_is_named_and_harms_nothing(kfarm, small_disk):
    farm = Farm(kfarm)
    run = detach(kfarm, count_suite(kfarm, 24))
    farm.invite("a")
    ballast = fill_disk(small_disk)
    assert "the disk is full" in kfarm("run", "count.yaml", status=3).stderr
    assert farm.request("/healthz")[0] == 503 and "the disk is full" in kfarm("status").stdout
    farm.agent("a", wait=False)
    local = kfarm("run", "count.yaml", "--db", "kfarm.db", env={"KFARM_CACHE": str(small_disk / "cache")}, status=3)
    assert re.search("is full|No space left", local.stderr)
    ballast.unlink()
    assert statuses(kfarm.json("attach", run)["results"]) == ["unchecked"] + ["pass"] * 23
    assert farm.sql("PRAGMA integrity_check") == [("ok",)] and farm.request("/healthz")[0] == 200


def broken_driver(kfarm):
    """A libcuda with two GPUs, on which every call succeeds and nothing is computed."""
    bodies = {
        "cuDeviceGetCount": "(int *n) { *n = 2;",
        "cuDeviceGet": "(int *device, int index) { *device = index;",
        "cuDeviceGetUuid_v2": f"(int *uuid, int device) {{ uuid[0] = {os.getpid()}; uuid[1] = device;",
        "cuDeviceGetAttribute": "(int *value, int which) { *value = which == 76 ? 0 : 9;",
    }
    names = re.findall(r"X\((cu\w+)", (ROOT / "agent/gpu/driver.h").read_text())
    source = kfarm.write("driver/cuda.c", "".join(f"int {n}{bodies.get(n, '(void) {')} return 0; }}\n" for n in names))
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", source.parent / "libcuda.so.1"], check=True)
    return {"LD_LIBRARY_PATH": str(source.parent)}


def test_a_gpu_that_fails_the_known_good_kernel_goes_out_of_service(kfarm):
    farm = Farm(kfarm)
    farm.agent("a", on="gpu", env=broken_driver(kfarm))
    results = kfarm.results(count_suite(kfarm, 2), "--wait", 1, status=3)
    gpus = farm.agents()["a"]["gpus"]
    for gpu in gpus:
        os.unlink(f"/tmp/kfarm-{gpu['uuid']}.lock")
    assert statuses(results) == ["not-run"] * 2 and "a working sm_90 GPU" in results[0]["message"]
    assert [gpu["out_of_service"] for gpu in gpus] == [True, True]
    assert "a known-good kernel gave a wrong answer" in farm.log("a")


def test_the_shipped_configs_load(kfarm):
    farm = Farm(kfarm, (ROOT / "configs/coordinator.yaml").read_text())
    farm.agent("a", "--config", ROOT / "configs/agent.yaml")
    assert "another coordinator is running" in kfarm("coordinator", "--dir", farm.dir, status=3).stderr
    typo = kfarm.write("typo.yaml", "\n\nlease_second: 3\n")
    assert kfarm("coordinator", "--config", typo, status=2).stderr.startswith(f"{typo}:1: unknown key")
