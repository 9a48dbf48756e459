"""`kfarm export`, and the database as other programs and other versions see it."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest

from suites import count_suite, scale_suite

NAME = '=cmd() <b>"x",'


@pytest.fixture
def run(kfarm):
    suite = scale_suite(kfarm, name=NAME, entry="scale", params={"FACTOR": [2, 2.0, 3]}, flags="-w")
    return kfarm.json("run", suite, "--label", "a/b & c", "--commit", "0123abcd", status=1)


def test_json_is_what_run_printed_by_any_of_its_names(kfarm, run):
    for name in ("1", "a/b & c", "0123a", "latest"):
        assert json.loads(kfarm("export", name, "--format", "json").stdout) == run
    assert "no run with the id, label or commit '2'" in kfarm("export", 2, status=2).stderr


def test_csv_keeps_text_as_text_and_null_empty(kfarm, run):
    rows = list(csv.DictReader(io.StringIO(kfarm("export", 1, "--format", "csv").stdout)))
    assert [row["status"] for row in rows] == ["unchecked", "pass", "wrong"]
    assert (rows[0]["case"], rows[0]["flags"], rows[0]["fault"]) == ("'" + NAME, "'-w", "")
    assert (json.loads(rows[2]["params"]), int(rows[2]["registers"])) == ({"FACTOR": 3}, run["results"][2]["registers"])


def test_junit_is_well_formed_and_counts_failures(kfarm, run):
    kfarm("export", 1, "--format", "junit", "-o", "report.xml")
    suite = ElementTree.parse(kfarm.folder / "report.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("3", "1", "0")
    assert suite[0].get("classname") == "suite." + NAME
    assert suite[2].find("failure").get("message") == run["results"][2]["message"]


@pytest.mark.parametrize(
    "sql, words",
    [("PRAGMA user_version = 99", "from a newer kfarm"), ("CREATE TABLE other (x)", "is not a kfarm database")],
)
def test_a_database_that_is_not_ours_to_write_is_left_untouched(kfarm, sql, words):
    path = kfarm.folder / "kfarm.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute(sql)
    before = path.read_bytes()
    assert words in kfarm("run", count_suite(kfarm, 1), status=2).stderr
    assert path.read_bytes() == before
