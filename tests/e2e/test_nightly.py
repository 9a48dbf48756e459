"""`kfarm nightly` and `kfarm accept`: what a night remembers, what it looks at again, and whom it tells."""

import json
import subprocess
import xml.etree.ElementTree as XML

import pytest
from farm import Farm
from harness import ROOT, needs_cuda
from nights import Hook, moves, wrap_ptxas, write_config, write_hoard

from suites import count_suite, scale_suite, write_suite

pytestmark = needs_cuda

ONLY_REGISTERS = {"occupancy": False, "compile_seconds": False}
WORSE = [("hoard", "registers", "regression", "source")]


def night(kfarm, *options, status=0):
    return kfarm.json("nightly", "nightly.yaml", *options, status=status)


def start_hoard(kfarm, **keys):
    write_hoard(kfarm, 40)
    write_suite(kfarm, {"name": "hoard", "source": "hoard.cu", "backend": "vendor"})
    write_config(kfarm, **{"on": "none", "thresholds": ONLY_REGISTERS, **keys})
    return night(kfarm)


def test_a_regression_is_announced_once_and_fails_until_it_is_accepted(kfarm):
    with Hook() as hook:
        hooks = [hook.url + "/plain", {"url": hook.url + "/slack", "shape": "slack"}]
        first = start_hoard(kfarm, webhooks=hooks, reports={"junit": "out/junit.xml", "markdown": "out/report.md"})
        assert (first["verdict"], first["changes"], hook.taken) == ("clean", [], [])

        write_hoard(kfarm, 60)
        second = night(kfarm, status=1)
        [change] = second["changes"]
        assert moves(second) == WORSE and change["new"] >= change["old"] + 8
        assert change["rule"] == "more registers, by the threshold of 8 or more"
        told = dict(hook.taken)
        assert told["/plain"]["changes"][0]["id"] == change["id"] and change["id"] in told["/slack"]["text"]
        assert "threshold of 8" in XML.parse(kfarm.folder / "out/junit.xml").find(".//failure").get("message")
        assert change["id"] in (kfarm.folder / "out/report.md").read_text()

        assert f"known since run {second['new']}" in kfarm("nightly", "nightly.yaml", status=1).stdout
        assert len(hook.taken) == 2

        kfarm("accept", change["id"], "--note", "<the price> of 'more'")
        assert night(kfarm)["changes"][0]["accepted"] == "<the price> of 'more'"
        assert XML.parse(kfarm.folder / "out/junit.xml").find(".//failure") is None
        assert night(kfarm)["changes"] == []

        write_hoard(kfarm, 80)
        [again] = night(kfarm, status=1)["changes"]
        assert (again["old"], again["accepted"]) == (change["new"], None)


def test_small_rises_add_up_to_a_drift_and_a_mend_ends_it(kfarm):
    start_hoard(kfarm, thresholds={**ONLY_REGISTERS, "registers": 20})
    write_hoard(kfarm, 52)
    assert night(kfarm)["changes"] == []
    write_hoard(kfarm, 66)
    assert night(kfarm, status=1)["changes"][0]["rule"] == "slow drift: more registers, by the threshold of 20 or more"
    write_hoard(kfarm, 40)
    assert night(kfarm)["changes"] == []


def test_a_notice_outlasts_its_hook_being_down(kfarm):
    with Hook(refusals=100) as hook:
        start_hoard(kfarm, webhooks=[hook.url], retry_seconds=0)
        write_hoard(kfarm, 60)
        assert "has yet to take 1 notice:" in kfarm("nightly", "nightly.yaml", status=1).stderr
        assert hook.url.encode() not in (kfarm.folder / "kfarm.db").read_bytes()
        hook.refusals = 1
        write_config(kfarm, webhooks=[hook.url])
        for _ in range(2):
            kfarm("nightly", "nightly.yaml", "--deliver")
        assert [body["new_regressions"] for _, body in hook.taken] == [1]


def test_a_branch_is_judged_against_its_merge_base(kfarm):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t", *words], cwd=kfarm.folder, check=True)

    git("init", "-q", "-b", "main")
    git("commit", "-q", "--allow-empty", "-m", "base")
    base = start_hoard(kfarm)
    git("branch", "topic")
    git("commit", "-q", "--allow-empty", "-m", "later")
    write_hoard(kfarm, 20)
    night(kfarm)
    git("checkout", "-q", "topic")
    git("commit", "-q", "--allow-empty", "-m", "topic")
    write_hoard(kfarm, 60)
    report = night(kfarm, "--merge-base", "main", status=1)
    assert report["base"] == base["new"] and moves(report) == WORSE


def test_a_moved_link_is_tonights_toolchain_and_a_flag_wins_the_regression_back(kfarm):
    link = kfarm.folder / "latest"
    link.symlink_to(wrap_ptxas(kfarm, "monday").parents[1])
    start_hoard(kfarm, toolchains={"trunk": {"ptxas": "latest/bin/ptxas"}}, repairs=1)
    link.unlink()
    link.symlink_to(
        wrap_ptxas(kfarm, "tuesday", 'case "$*" in *maxrreg*) ;; *) set -- "$@" -maxrregcount=32 ;; esac').parents[1]
    )
    report = night(kfarm, status=1)
    spill = next(change for change in report["changes"] if change["metric"] == "spill_stores")
    assert (spill["toolchain"], spill["stage"], spill["old"]) == ("trunk", "ptxas", 0)
    assert "maxrregcount" in spill["repair"]["flags"] and spill["repair"]["value"] == 0


def test_a_toolchain_that_miscompiles_one_kernel_is_caught_with_no_expect(kfarm):
    def use_clang(edit):
        script = f"""#!/bin/sh
            clang "$@" || exit
            for word; do case $word in --output=*) sed -i '{edit}' "${{word#--output=}}" ;; esac; done
        """
        kfarm.write("tools/clang", script).chmod(0o755)

    scale_suite(kfarm, params={"FACTOR": [3]})
    case = json.loads((kfarm.folder / "suite.yaml").read_text())["cases"][0]
    write_suite(kfarm, case, {**case, "name": "spared", "entry": "scale", "params": {"FACTOR": [5]}})
    write_config(kfarm, on="sim", archs=["sm_80"], toolchains={"trunk": {"clang": "tools/clang"}})
    use_clang("")
    night(kfarm)
    use_clang("s/0f40400000/0f40500000/")
    report = night(kfarm, status=1)
    assert moves(report) == [("scale", "status", "regression", "front-end")]
    assert "not those of the last good toolchain" in kfarm.json("export", report["new"])["results"][0]["message"]
    assert night(kfarm, status=1)["changes"][0]["new"] == "wrong"


@pytest.mark.parametrize("hangs, status", [(2, 0), (3, 1)])
def test_a_new_timeout_is_tried_again_alone(kfarm, hangs, status):
    """The first hang is in the check of the case's entry."""
    count_suite(kfarm, 1, name="suite.yaml")
    keys = {"on": "none", "timeout": 2, "toolchains": {"t": {"ptxas": "tools/t/bin/ptxas"}}}
    write_config(kfarm, **keys)
    wrap_ptxas(kfarm, "t")
    night(kfarm)
    tally = kfarm.folder / "tally"
    wrap_ptxas(kfarm, "t", f'grep -q count "$ptx" && echo >>{tally} && [ $(wc -l <{tally}) -le {hangs} ] && sleep 60')
    assert [change["new"] for change in night(kfarm, status=status)["changes"]] == ["timeout"] * status
    assert len(tally.read_text()) >= 3


def test_a_slower_time_counts_only_if_the_old_binary_is_still_faster(kfarm, fake_gpu):
    """The fake GPU takes `rounds` us for each block. The old binary keeps its grid, and gets tonight's arguments."""

    def time_night(grid, rounds, status):
        count_suite(kfarm, 1, rounds, name="suite.yaml", grid=grid)
        return night(kfarm, "--against", 1, status=status)["changes"]

    count_suite(kfarm, 1, 10, name="suite.yaml", grid=100)
    write_config(kfarm, on="gpu")
    night(kfarm)
    assert time_night(100, 20, status=0) == time_night(101, 20, status=0) == []
    # It must spare the samples and the binary of the run that the nights are pinned to.
    assert kfarm.json("prune", "--keep-days", 0)["samples"] == 1
    [change] = time_night(103, 10, status=1)
    assert (change["metric"], change["remeasured_ratio"]) == ("time_us", pytest.approx(1.03, abs=1e-3))


def test_a_tuned_winner_that_has_lost_its_place_is_named(kfarm, fake_gpu):
    count_suite(kfarm, 2, "100 + 50 * v", name="suite.yaml")
    write_config(kfarm, on="gpu")
    assert kfarm.json("tune", "suite.yaml", "--on", "gpu")["best"]["params"] == {"v": 0}
    assert [winner["still_best"] for winner in night(kfarm)["winners"]] == [True]
    count_suite(kfarm, 2, "100 - 50 * v", name="suite.yaml")
    [winner] = night(kfarm)["winners"]
    assert (winner["still_best"], winner["best"]["params"], round(winner["speedup"])) == (False, {"v": 1}, 2)


def test_registers_that_no_longer_let_the_block_launch_are_seen_without_a_gpu(kfarm):
    write_hoard(kfarm, 40)
    write_suite(kfarm, {"name": "hoard", "source": "hoard.cu", "backend": "vendor", "block": 1024})
    write_config(kfarm, on="none")
    night(kfarm)
    write_hoard(kfarm, 80)
    assert {change["metric"]: change["new"] for change in night(kfarm, status=1)["changes"]}["status"] == "launch-error"


def test_on_a_farm_a_night_needs_an_agent_with_the_same_toolchain_in_an_allowed_folder(kfarm):
    farm = Farm(kfarm)
    count_suite(kfarm, 100, name="suite.yaml")
    write_config(kfarm, on="none", wait_seconds=1, toolchains={"trunk": {"ptxas": "today/bin/ptxas"}})
    agents = {}
    for name in ("a", "b"):
        wrap_ptxas(kfarm, f"{name}/today")
        config = {"toolchain_folders": [f"tools/{name}"], "sandbox": False}
        agents[name] = farm.agent(name, "--config", kfarm.write(f"{name}.yaml", json.dumps(config)), "--jobs", 1)
    results = kfarm.json("export", night(kfarm)["new"])["results"]
    assert len({(result["agent"], result["toolchain_hash"]) for result in results}) == 1
    assert [name for name, agent in farm.agents().items() if agent.get("refusals")] == [
        name for name in agents if name != results[0]["agent"]
    ]

    write_config(kfarm, on="none", wait_seconds=1, toolchains={"trunk": {"ptxas": str(wrap_ptxas(kfarm, "elsewhere"))}})
    refused = kfarm("nightly", "nightly.yaml", "--json", status=3)
    report = json.loads(refused.stdout)
    assert "not under the agent's toolchain_folders" in refused.stderr
    assert (report["verdict"], report["complete"], len(report["missing"])) == ("incomplete", False, 100)
    assert farm.api("changes")["verdict"] == "incomplete"
    assert farm.sql("SELECT verdict FROM nights ORDER BY run") == [("clean",), ("incomplete",)]


def test_the_shipped_config_runs(kfarm):
    assert kfarm.json("nightly", ROOT / "configs/nightly.yaml", "--on", "none")["verdict"] == "clean"


@pytest.mark.parametrize(
    "text, message",
    [
        ("suites: [nothing.yaml]", "nightly.yaml:1: no suite matches 'nothing.yaml'"),
        ("suites: suite.yaml\narch: sm_90", "archs"),
        ("suites: suite.yaml\nthresholds: {registers: many}", "nightly.yaml:2"),
        ("suites: suite.yaml\ntoolchains: {a: {ptxas: missing}}", "nightly.yaml:2"),
        ("suites: suite.yaml\nwebhooks: ['file:///x']", "starts with http"),
        ("cases: []", "this is a suite"),
    ],
)
def test_a_mistake_in_the_config_is_named(kfarm, text, message):
    count_suite(kfarm, 1, name="suite.yaml")
    kfarm.write("nightly.yaml", text)
    assert message in kfarm("nightly", "nightly.yaml", status=2).stderr
