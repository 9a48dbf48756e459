"""Naming runs, and keeping mistakes out of the database."""

import csv
import io
import json
import random
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from farm import Farm, fetch, serve
from harness import needs_cuda, wait_for
from nights import write_config, write_hoard

from suites import count_suite, write_suite

HISTORY = {
    "trends": "SELECT time, case_name, registers, is_latest FROM trends ORDER BY 1, 2",
    "tracks": "SELECT variant, at, estimated, recent FROM track ORDER BY 1",
    "series": "SELECT series, points, first_at, last_at FROM series_extent ORDER BY 1",
}


def sql(kfarm, query, db="kfarm.db"):
    with closing(sqlite3.connect(kfarm.folder / db)) as connection:
        return connection.execute(query).fetchall()


def result(case="k", **fields):
    return {"suite": "s", "case": case, "arch": "sm_90", "status": "compiled", "resources_from": "ptxas", **fields}


def store(kfarm, results, *options, **keywords):
    kfarm.write("run.json", json.dumps({"results": results}))
    return kfarm("import", "run.json", *options, **keywords)


def test_a_name_that_fits_two_runs_is_refused(kfarm):
    store(kfarm, [result(registers=21)], "--label", 2, "--commit", "abcd1111")
    store(kfarm, [result(registers=72)], "--label", 3, "--commit", "abcd2222")
    assert "id of run 2 and the label of run 1; write id:2 or label:2" in kfarm("compare", 2, 3, status=2).stderr
    assert "abcd1111 and abcd2222" in kfarm("export", "abcd", status=2).stderr
    names = {"id:2": 2, "label:2": 1, "3": 2, "1": 1, "abcd1": 1, "commit:abcd2": 2, "latest": 2}
    assert {name: kfarm.json("export", name)["run"] for name in names} == names
    kfarm("compare", "label:2", 3, "--no-blame", status=1)


def test_a_date_in_the_future_is_refused(kfarm):
    assert "in the future" in store(kfarm, [result()], "--date", "2162-01-31", status=2).stderr
    kfarm.write("dated.json", json.dumps({"started_at": "2162-01-31", "results": [result()]}))
    assert "in the future" in kfarm("import", "dated.json", status=2).stderr
    assert not (kfarm.folder / "kfarm.db").exists()


@pytest.mark.parametrize("seed", range(3))
def test_history_is_as_if_a_removed_run_had_never_been_stored(kfarm, seed):
    dice = random.Random(seed)
    days, mistakes = dice.sample(range(1, 28), 6), dice.sample(range(1, 7), 3)
    for run, day in enumerate(days, 1):
        results = [result(case, registers=dice.randrange(16, 99)) for case in dice.sample("abcd", 2)]
        for db in ["kfarm.db"] + ["right.db"] * (run not in mistakes):
            store(kfarm, results, "--date", f"2025-01-{day:02}", "--db", db)
    for run in mistakes:
        assert f"Removed run {run} " in kfarm("remove", run).stdout
    for query in HISTORY.values():
        assert sql(kfarm, query) == sql(kfarm, query, "right.db") != []
    assert sql(kfarm, "SELECT count(*) FROM results") == [(6,)] and not sql(kfarm, "PRAGMA foreign_key_check")
    assert "there is no run" in kfarm("remove", mistakes[0], status=2).stderr


def test_a_farm_removes_only_a_run_that_has_ended_and_only_with_the_token(kfarm):
    farm = Farm(kfarm)
    farm.agent("a").terminate()
    kfarm("run", count_suite(kfarm, 1), "--on", "sim", "--tag", "absent", "--detach")
    store(kfarm, [result()])
    assert "has not ended" in kfarm("remove", 1, status=2).stderr
    assert farm.request("/api/v1/runs/2/remove", "POST", {})[0] == 401
    assert kfarm.json("remove", 2)["run"] == 2 and farm.sql("SELECT run FROM runs") == [(1,)]


def test_an_import_that_was_cut_short_leaves_nothing(kfarm):
    farm = Farm(kfarm)
    store(kfarm, [result(registers=21)], "--label", "main")

    def post(path, body):
        assert farm.request(f"/api/v1/{path}", "POST", body, token=True)[0] == 200

    def check():
        assert kfarm.json("export", "main")["run"] == kfarm.json("export", "latest")["run"] == 1
        assert farm.sql("SELECT run FROM results UNION ALL SELECT run FROM trends") == [(1,), (1,)]
        assert [series["points"] for series in farm.api("series")["series"]] == [1]

    post("runs", {"key": "0" * 64, "kind": "import", "label": "main"})
    post("runs/2/results", {"first": 0, "started_at": "now", "results": [result(registers=72)]})
    check()
    kfarm("cancel", 2)
    check()
    assert farm.sql("SELECT state, done FROM runs WHERE run = 2") == [("cancelled", 0)]
    assert farm.sql("SELECT count(*) FROM result") == [(1,)]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_amid_an_import_leaves_nothing(kfarm, ending):
    store(kfarm, [result(registers=21)], "--label", "main")
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    sql(kfarm, f"CREATE TRIGGER stall BEFORE INSERT ON result WHEN NEW.position = 5 BEGIN SELECT ({endless}); END")
    kfarm.write("large.json", json.dumps({"results": [result(f"k{i}", message="x" * 2**20) for i in range(6)]}))
    process = kfarm.start("import", "large.json", "--label", "main", prefix=["env", "--default-signal=INT"])
    wait_for(lambda: sql(kfarm, "SELECT 1 FROM result WHERE run = 2"), "the first part")
    process.send_signal(ending)
    assert process.wait(30) == -ending

    assert sql(kfarm, "SELECT run FROM results UNION ALL SELECT run FROM trends") == [(1,), (1,)]
    assert kfarm.json("export", "main")["run"] == kfarm.json("export", "latest")["run"] == 1
    kfarm("run", count_suite(kfarm, 1), "--on", "none")
    assert sql(kfarm, "SELECT DISTINCT run FROM result ORDER BY 1") == [(1,), (3,)]
    assert kfarm.json("export", "main")["run"] == 1


def test_an_imported_field_of_the_wrong_type_is_refused(kfarm):
    assert "'disturbed' must be true or false" in store(kfarm, [result(disturbed="yes")], status=2).stderr


def test_csv_spells_out_what_a_terminal_would_obey(kfarm):
    odd = "é\x1b[31m \x9b \u202e 🙂\nnext"
    store(kfarm, [result(message=odd, params={"A": odd})])
    text = kfarm("export", "--format", "csv").stdout
    assert not set(text) & set("\x1b\x9b\u202e")
    (row,) = csv.DictReader(io.StringIO(text))
    assert row["message"] == "é\\u001b[31m \\u009b \\u202e 🙂\nnext" and json.loads(row["params"]) == {"A": odd}


@needs_cuda
def test_a_pull_requests_night_stays_out_of_the_trend_and_is_pruned(kfarm):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t", *words], cwd=kfarm.folder, check=True)

    def night(values, *options, status=0):
        write_hoard(kfarm, values)
        git("add", "hoard.cu")
        git("commit", "-q", "--allow-empty", "-m", "edit")
        return kfarm.json("nightly", "nightly.yaml", "--on", "none", *options, status=status)["new"]

    write_suite(kfarm, {"name": "hoard", "source": "hoard.cu", "backend": "vendor"})
    write_config(kfarm)
    git("init", "-q", "-b", "main")
    first = night(8)
    git("checkout", "-q", "-b", "topic")
    night(60, "--merge-base", "main", status=1)
    git("checkout", "-q", "main")
    later = [night(8), night(8)]
    assert sql(kfarm, "SELECT run FROM trends ORDER BY run") == [(run,) for run in (first, *later)]
    assert fetch(f"{serve(kfarm)}metrics").count('verdict="clean"') == 1
    assert kfarm.json("prune", "--keep-days", 0)["artefacts"] == 3  # the branch's source, PTX and cubin
    assert sql(kfarm, "SELECT DISTINCT run FROM sources ORDER BY run") == [(run,) for run in later]
