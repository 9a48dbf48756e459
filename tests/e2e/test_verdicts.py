"""Green means checked: histories that must not end in exit 0, and their harmless twins, which must."""

import gzip
import json
import shutil
import sqlite3
import subprocess
import xml.etree.ElementTree as XML
from contextlib import closing

import pytest
from farm import Farm, fetch, serve
from harness import ROOT, needs_cuda, require, wait_for
from nights import Hook, write_config, write_hoard

from suites import SCALE, SCALE_CASE, count_suite, write_suite

pytestmark = needs_cuda

HOARD = {"name": "hoard", "source": "hoard.cu", "entry": "hoard", "backend": "vendor"}
SMALL, LARGE = 40, 60
ONLY_REGISTERS = {"occupancy": False, "compile_seconds": False}


def night(kfarm, *options, status=0, config="nightly.yaml"):
    return kfarm.json("nightly", config, *options, status=status)


def start(kfarm, *cases, **keys):
    write_hoard(kfarm, SMALL)
    write_suite(kfarm, *(cases or [HOARD]))
    write_config(kfarm, **{"on": "none", "thresholds": ONLY_REGISTERS, **keys})
    return night(kfarm)


def open_ones(report):
    changes = report["changes"]
    return [(c["case"], c["metric"]) for c in changes if c["verdict"] == "regression" and not c["accepted"]]


def accept(kfarm, items):
    kfarm("accept", *{item["id"] for item in items}, "--note", "so be it")


def query(kfarm, sql):
    with closing(sqlite3.connect(kfarm.folder / "kfarm.db")) as db, db:
        return db.execute(sql).fetchall()


def last_nights(kfarm):
    lines = fetch(serve(kfarm).partition("#")[0].partition("?")[0] + "metrics").splitlines()
    return [line[len("kfarm_last_night") : -2] for line in lines if line.startswith("kfarm_last_n") and line[-1] == "1"]


def import_run(kfarm, label, *results):
    rows = [{"suite": "s", "case": "k", "arch": "sm_90", "status": "compiled", **result} for result in results]
    kfarm("import", kfarm.write("run.json", json.dumps({"results": rows})), "--label", label, status=None)


# The standing record.


def test_a_regression_outlives_a_night_that_lacks_its_variant(kfarm):
    start(kfarm)
    write_hoard(kfarm, LARGE)
    [first] = night(kfarm, status=1)["changes"]
    [carried] = night(kfarm, "--arch", "sm_80", status=1)["changes"]
    [again] = night(kfarm, status=1)["changes"]
    assert carried["carried"] and {(c["id"], c["old"], c["since"]) for c in (first, carried, again)} == {
        (first["id"], first["old"], 2)
    }
    write_hoard(kfarm, SMALL)
    assert night(kfarm)["changes"] == []


def test_a_wrong_variant_stays_open_until_it_passes(kfarm):
    def play(factor, reference, status):
        kfarm.write("scale.cu", SCALE.replace("FACTOR 2", f"FACTOR {factor}"))
        kfarm.write("plain.cu", reference or "")
        write_suite(kfarm, {**SCALE_CASE, "reference": reference and {"source": "plain.cu", "entry": "scale"}})
        return night(kfarm, status=status)

    write_config(kfarm, on="sim")
    play(2, SCALE, 0)
    assert open_ones(play(3, SCALE, 1)) == open_ones(play(3, "oops", 1)) == [("scale", "status")]
    play(3, SCALE, 1)
    assert open_ones(play(3, None, 1)) == [("scale", "status"), ("scale", "checked_against")]
    assert play(2, SCALE, 0)["counts"]["fine"] == 1


@pytest.mark.parametrize("edit", [{"flags": ["-DNDEBUG"]}, {"params": {"A": 1}}, {"name": "renamed"}])
def test_a_changed_case_is_paired_with_its_predecessor(kfarm, edit):
    start(kfarm)
    write_suite(kfarm, {**HOARD, **edit})
    write_hoard(kfarm, LARGE)
    assert [metric for _, metric in open_ones(night(kfarm, status=1))] == ["registers"]
    assert open_ones(kfarm.json("compare", 1, 2, "--no-blame", status=1))
    write_hoard(kfarm, SMALL)
    assert night(kfarm)["summary"]["compared"] == 1


def test_one_set_of_flags_that_gives_way_to_another_is_paired(kfarm):
    start(kfarm)
    write_suite(kfarm, {**HOARD, "flags": [["-DA", "-DB"]]})
    kfarm.env["KFARM_DB"] = "sweep.db"
    night(kfarm)
    write_suite(kfarm, {**HOARD, "flags": [["-DA", "-DB -DC"]]})
    assert night(kfarm)["summary"]["compared"] == 2


def test_a_case_with_no_one_predecessor_needs_an_acceptance(kfarm):
    start(kfarm)
    write_suite(kfarm, {**HOARD, "params": {"A": [1, 2]}})
    night(kfarm, status=1)
    report = night(kfarm, status=1)
    assert open_ones(report) == [("hoard", "variant")] * 2
    accept(kfarm, report["changes"][:1])
    assert night(kfarm)["counts"]["accepted"] == 2


def test_template_arguments_that_changed_are_paired_in_an_import(kfarm):
    def kernels(name, registers):
        return [{"case": "a.cu:other", "registers": 8}, {"case": f"a.cu:{name}", "registers": registers}]

    import_run(kfarm, "old", *kernels("tile<float, 4>", 32))
    import_run(kfarm, "new", *kernels("tile<float, 8>", 64))
    assert open_ones(kfarm.json("compare", "old", "new", status=1)) == [("a.cu:tile<float, 8>", "registers")]


def test_cases_may_come_go_and_be_excluded(kfarm):
    kfarm.write("broken.cu", "oops")
    elsewhere = {**HOARD, "name": "elsewhere"}
    start(kfarm, HOARD, elsewhere)
    write_suite(kfarm, HOARD, {**elsewhere, "archs": ["sm_75"]}, {**HOARD, "name": "new", "source": "broken.cu"})
    assert open_ones(night(kfarm, status=1)) == [("new", "status")]
    write_suite(kfarm, HOARD, {**elsewhere, "archs": ["sm_75"]})
    counts = night(kfarm)["counts"]
    assert {name: count for name, count in counts.items() if count} == {"fine": 1, "skipped": 1}


def test_two_configs_do_not_share_a_name_by_chance(kfarm):
    start(kfarm)
    count_suite(kfarm, 1)
    write_config(kfarm, "b/nightly.yaml", suites=["../count.yaml"], on="none")
    assert "a name of its own" in kfarm("nightly", "b/nightly.yaml", status=2).stderr
    write_hoard(kfarm, LARGE)
    assert night(kfarm, status=1)["base"] == 1


def test_a_released_database_keeps_its_open_and_accepted_regressions(kfarm):
    (kfarm.folder / "kfarm.db").write_bytes(gzip.decompress((ROOT / "tests/data/format-2.db.gz").read_bytes()))
    for path, contents in query(kfarm, "SELECT path, bytes FROM sources WHERE run = 8"):
        (kfarm.folder / path).write_bytes(contents)
    [(toolchain,)] = query(kfarm, "SELECT DISTINCT toolchain FROM results WHERE run = 8")
    known = set(query(kfarm, "SELECT id, old, since FROM changes WHERE run = 8 AND accepted IS NULL"))
    write_config(kfarm, on="none")
    assert XML.fromstring(kfarm("export", 8, "--format", "junit").stdout).get("failures") == "1"

    carried = night(kfarm, "--arch", "sm_80", status=1)["changes"]
    assert known and {(c["id"], c["old"], c["since"]) for c in carried if not c["accepted"]} == known
    if kfarm.json("export")["results"][0]["toolchain"] == toolchain:
        assert {(c["id"], c["old"], c["since"]) for c in night(kfarm, status=1)["changes"]} == known
    accept(kfarm, carried)
    assert night(kfarm, "--arch", "sm_80")["verdict"] == "clean"


# Evidence that is missing.


def test_estimates_replace_no_standard(kfarm):
    require(shutil.which("clang"), "clang")
    start(kfarm)
    write_hoard(kfarm, LARGE)
    for _ in range(2):
        assert "estimates" in night(kfarm, "--toolchain", "clang", status=3)["reason"]
    assert open_ones(night(kfarm, status=1)) == [("hoard", "registers")]


def test_a_night_that_builds_nothing_is_incomplete(kfarm):
    write_hoard(kfarm, SMALL)
    write_suite(kfarm, {**HOARD, "archs": ["sm_75"]})
    write_config(kfarm, on="none", archs=["sm_80"])
    assert night(kfarm, status=3)["reason"].startswith("nothing was built")


def test_a_toolchain_that_drops_one_architecture_leaves_a_gap(kfarm):
    lacking = {"status": "skipped", "message": "the toolchain cuda-13 lacks sm_70"}
    for label, old_arch in (("old", {}), ("new", lacking), ("newer", lacking)):
        import_run(kfarm, label, {"registers": 8}, {"arch": "sm_70", **old_arch})
    assert kfarm.json("compare", "old", "new", status=3)["counts"]["not_compared"] == 1
    assert kfarm.json("compare", "new", "newer")["counts"]["skipped"] == 1


def test_a_line_that_had_a_gpu_is_incomplete_without_one_until_that_is_accepted(kfarm, fake_gpu):
    count_suite(kfarm, 1, name="suite.yaml")
    write_config(kfarm)
    night(kfarm)
    del kfarm.env["LD_LIBRARY_PATH"]
    night(kfarm, status=3)
    report = night(kfarm, status=3)
    assert "ran on a GPU before" in report["reason"]
    accept(kfarm, report["gaps"])
    assert query(kfarm, "SELECT verdict FROM nights") == [("clean",), ("incomplete",), ("clean",)]
    assert night(kfarm)["gaps"] == night(kfarm)["gaps"] == []


def timed(us, samples, **keys):
    times = {"time_us": us, "samples_us": [us + i for i in range(samples)], "time_from": "gpu", "device": "H100"}
    return {"status": "pass", "code_hash": f"{us:064}", **times, **keys}


@pytest.mark.parametrize(
    "samples, others, new, status",
    [
        (4, 0, timed(100000, 4), 1),
        (8, 19, timed(100000, 8), 1),
        (4, 0, timed(10300, 4), 3),
        (4, 0, timed(10100, 4), 0),
        (4, 0, timed(9000, 4), 0),
        (16, 0, timed(10000, 16, device="A100"), 3),
        (16, 0, timed(20000, 16, device="A100"), 3),
    ],
)
def test_a_time_that_cannot_be_judged_is_no_pass(kfarm, samples, others, new, status):
    rest = [timed(100, samples, case=f"c{i}") for i in range(others)]
    import_run(kfarm, "old", timed(10000, samples), *rest)
    import_run(kfarm, "new", new, *rest)
    assert len(open_ones(kfarm.json("compare", "old", "new", status=status))) == (status == 1)


@pytest.mark.parametrize(
    "new, status, rules",
    [
        ({}, 0, []),
        ({"case": "unrelated"}, 3, []),
        ({"case": "unrelated", "status": "compile-error"}, 1, ["a new failure"]),
        ({"stack_bytes": None}, 3, []),
        ({"ptxas_notes": ["a", "b"]}, 1, ["a new performance note of ptxas"]),
        ({"ptxas_notes": []}, 0, ["a performance note of ptxas is gone"]),
    ],
)
def test_what_a_comparison_rests_on(kfarm, new, status, rules):
    old = {"registers": 32, "stack_bytes": 64, "resources_from": "ptxas", "ptxas_notes": ["a"]}
    import_run(kfarm, "old", old)
    import_run(kfarm, "new", {**old, **new})
    assert [change["rule"] for change in kfarm.json("compare", "old", "new", status=status)["changes"]] == rules


def test_a_night_says_that_unchecked_outputs_changed(kfarm):
    kfarm.write("scale.cu", SCALE)
    write_suite(kfarm, SCALE_CASE)
    write_config(kfarm, on="sim")
    assert night(kfarm)["unchecked"] == 1
    kfarm.write("scale.cu", SCALE.replace("out[i] = in[i] * FACTOR", ""))
    said = kfarm("nightly", "nightly.yaml").stdout
    assert "outputs changed: suite/scale" in said and "nothing checked the outputs of 1 variant" in said


@pytest.mark.parametrize("threshold, advice", [("occupancy: 12.5", "write 0.125"), ("registers: 300", "255")])
def test_a_threshold_that_nothing_can_reach_is_refused(kfarm, threshold, advice):
    count_suite(kfarm, 1, name="suite.yaml")
    kfarm.write("nightly.yaml", f"suites: suite.yaml\nthresholds: {{{threshold}}}")
    said = kfarm("nightly", "nightly.yaml", status=2).stderr
    assert "nightly.yaml:2" in said and advice in said


# Every night is heard of.


def test_a_night_that_cannot_start_is_stored_reported_and_posted(kfarm):
    def is_told(why):
        errors = XML.parse(kfarm.folder / "junit.xml").findall(".//error")
        notice = hook.taken.pop()[1]
        return (
            [why in e.get("message") for e in errors] == [True]
            and notice["verdict"] == "incomplete"
            and why in notice["text"]
        )

    with Hook() as hook:
        keys = {"webhooks": [hook.url], "reports": {"junit": "junit.xml"}, "on": "none"}
        start(kfarm, **keys)
        assert night(kfarm, "--toolchain", "gone", status=3)["verdict"] == "incomplete" and is_told("gone")
        assert night(kfarm, "--on", "gpu", status=3) and is_told("no GPU")
        write_config(kfarm, **keys, suites=["moved.yaml"])
        assert night(kfarm, status=2) and is_told("no suite matches")
        write_config(kfarm, **keys, db="suite.yaml/kfarm.db")
        assert night(kfarm, status=3) and is_told("suite.yaml/kfarm.db")
    assert query(kfarm, "SELECT verdict FROM nights") == [("clean",), *[("incomplete",)] * 3]
    assert last_nights(kfarm) == ['{line="nightly",verdict="incomplete"}']


def test_a_suite_that_no_longer_fits_its_kernel_stops_no_other(kfarm):
    Farm(kfarm).agent("a")
    count_suite(kfarm, 1)
    start(kfarm, suites=["count.yaml", "suite.yaml"], on="sim")
    count_suite(kfarm, 1, args=[])
    write_hoard(kfarm, LARGE)
    report = night(kfarm, status=3)
    assert "count.yaml" in report["reason"] and open_ones(report) == [("hoard", "registers")]


def test_a_killed_night_leaves_no_old_report(kfarm):
    start(kfarm, reports={"junit": "junit.xml"})
    count_suite(kfarm, 1, rounds=4000000000, name="suite.yaml")
    process = kfarm.start("nightly", "nightly.yaml", "--on", "sim")
    wait_for(lambda: query(kfarm, "SELECT 1 FROM runs WHERE run = 2"), "the run to start")
    assert not (kfarm.folder / "junit.xml").exists()
    process.terminate()
    assert process.wait() == 3 and "interrupted" in (kfarm.folder / "junit.xml").read_text()


@pytest.mark.parametrize("run, days", [(2, 400), (3, -400)])
def test_the_last_night_is_the_last_stored_whatever_its_clock_said(kfarm, run, days):
    start(kfarm)
    night(kfarm)
    write_hoard(kfarm, LARGE)
    night(kfarm, status=1)
    date = f"strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '{days} days')"
    query(kfarm, f"UPDATE run_scope SET at = {date} WHERE run = {run}")
    query(kfarm, f"UPDATE run SET started_at = {date} WHERE id = {run}")
    assert last_nights(kfarm) == ['{line="nightly",verdict="regressed"}']


# Pull requests.


def test_a_branch_is_judged_against_a_whole_run_of_its_merge_base_and_leaves_no_trace(kfarm):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t", *words], cwd=kfarm.folder, check=True)

    count_suite(kfarm, 1)
    write_hoard(kfarm, SMALL)
    git("init", "-q", "-b", "main")
    git("add", "hoard.cu")
    git("commit", "-q", "-m", "first")
    start(kfarm, suites=["suite.yaml", "count.yaml"])
    git("commit", "-q", "--allow-empty", "-m", "second")
    kfarm("run", "count.yaml", "--on", "none")
    git("checkout", "-q", "-b", "topic")
    write_hoard(kfarm, LARGE)
    kfarm("run", "suite.yaml", "count.yaml", "--on", "none")
    assert [night(kfarm, "--merge-base", "main", status=1)["base"] for _ in range(2)] == [1, 1]
    assert query(kfarm, "SELECT run FROM trends WHERE case_name = 'hoard' ORDER BY run") == [(1,), (3,)]
    assert last_nights(kfarm) == ['{line="nightly",verdict="clean"}']

    write_hoard(kfarm, SMALL)
    night(kfarm)
    night(kfarm)
    kfarm("prune", "--keep-days", 0)
    assert not query(kfarm, "SELECT 1 FROM results JOIN artefacts ON hash = cubin_hash WHERE registers > 60")
