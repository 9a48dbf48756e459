"""The short names of long templates."""

import gzip
import json
import re
import sqlite3
from contextlib import closing

from harness import ROOT, needs_cuda
from long_names import arguments, import_build, night, write_project

pytestmark = needs_cuda

# Histories are stored under these, so they must never change.
SHORT = {8: "deep::hoard<...b3b383c11f>", 40: "deep::hoard<...dec4b89418>"}


def query(kfarm, sql):
    with closing(sqlite3.connect(kfarm.folder / "kfarm.db")) as db:
        return db.execute(sql).fetchall()


def test_a_lone_file_an_import_and_a_suite_give_the_same_short_names(kfarm):
    write_project(kfarm, 8)
    lone = kfarm.results("deep.cu", "--on", "none", "--backend", "vendor")
    import_build(kfarm)
    imported = kfarm.json("export", "latest")["results"]
    *listed, named = kfarm.results("suite.yaml", "--on", "none")
    entries = {r["entry"] for r in lone}
    for results in (lone, imported, listed):
        assert sorted((r["case"], r["entry"]) for r in results) == sorted((f"deep.cu:{e}", e) for e in entries)
    plain = {e for e in entries if not re.fullmatch(r"deep::hoard<\.\.\.[0-9a-f]{10}>", e)}
    assert len(entries) == 5 and plain == {f"deep::hoard<{arguments(1)}>"} and set(SHORT.values()) < entries
    assert named["case"] == named["entry"] == SHORT[8]


def test_a_short_name_picks_its_kernel(kfarm):
    write_project(kfarm, 8)
    [picked] = kfarm.results("suite.yaml", "--on", "none", "--case", f"deep.cu:{SHORT[40]}")
    suite = {"cases": [{"name": "one", "source": "deep.cu", "entry": SHORT[40], "backend": "vendor"}]}
    [named] = kfarm.results(kfarm.write("one.yaml", json.dumps(suite)), "--on", "none")
    assert named["symbol"] == picked["symbol"] and named["symbol"].count("Argument") == 40


def test_long_names_that_the_release_stored_keep_their_history(kfarm):
    (kfarm.folder / "kfarm.db").write_bytes(
        gzip.decompress((ROOT / "tests/data/format-2-long-names.db.gz").read_bytes())
    )
    assert query(kfarm, 'SELECT max(length("case")) FROM result') > [(1000,)]
    write_project(kfarm, 48)
    import_build(kfarm)
    changes = [change for change in night(kfarm, 1)["changes"] if change["metric"] == "registers"]
    assert [change["since"] for change in changes] == [3] * 6
    assert [change["accepted"] for change in changes if change["accepted"]] == ["it needs them"]
    points = "SELECT suite, count(*), count(DISTINCT series) FROM trends GROUP BY suite, case_name"
    assert sorted(query(kfarm, points)) == [("build", 2, 1)] * 5 + [("suite", 3, 1)] * 6
    assert sorted(query(kfarm, "SELECT points FROM series_extent")) == [(2,)] * 5 + [(3,)] * 6
    for table in ("results", "trends", "changes"):
        assert query(kfarm, f"SELECT max(length(case_name)) FROM {table}") < [(80,)]
