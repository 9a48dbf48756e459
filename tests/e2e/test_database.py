"""The database over the years: old formats, backups and pruning."""

import gzip
import sqlite3
from contextlib import closing

import pytest
from harness import ROOT, wait_for

from suites import count_suite

VIEWS = ("runs", "results", "sources", "artefacts")
ALL_VIEWS = (*VIEWS, "trends", "nights", "changes")
OLD_TUNE, OLD_KILLED = 3, 9
FORMAT = 3


def query(path, sql, *values):
    with closing(sqlite3.connect(path, timeout=30)) as db, db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql, values)]


def contents(path, views=VIEWS):
    return {view: query(path, f"SELECT * FROM {view}") for view in views}


def pragma(path, name):
    return query(path, f"PRAGMA {name}")[0][name]


@pytest.fixture
def old(kfarm):
    """Written by kfarm 0.1.0: tests/data/README.md says how."""
    path = kfarm.folder / "kfarm.db"
    path.write_bytes(gzip.decompress((ROOT / "tests/data/format-2.db.gz").read_bytes()))
    assert pragma(path, "user_version") == 2
    return path


def restore_sources(kfarm, old, run):
    for source in query(old, "SELECT path, bytes FROM sources WHERE run = ?", run):
        (kfarm.folder / source["path"]).write_bytes(source["bytes"])


def test_the_released_format_opens_whole(kfarm, old):
    before = contents(old, ALL_VIEWS)
    exported = kfarm.json("export", 1)["results"]
    assert pragma(old, "user_version") == FORMAT
    assert pragma(old, "integrity_check") == "ok" and not query(old, "PRAGMA foreign_key_check")
    for view, rows in contents(old, ALL_VIEWS).items():
        known = len(before[view][0])  # new columns come last
        assert rows and [list(row.items())[:known] for row in rows] == [list(row.items()) for row in before[view]]
    figures = ("variant", "status", "registers", "time_us", "cubin_hash", "series")
    assert {tuple(map(r.get, figures)) for r in exported} == {
        tuple(map(r.get, figures)) for r in before["results"] if r["run"] == 1
    }


def test_passwords_that_the_release_stored_go_and_the_rest_of_a_command_stays(kfarm, old):
    commands = {
        "kfarm run a@b.yaml --farm http://ci:hunter2@farm:7421": "kfarm run a@b.yaml --farm http://farm:7421",
        "kfarm run 'a b' --label '' --fa ci:hunter2@farm": "kfarm run 'a b' --label '' --fa farm",
        r"kfarm run '--farm=https://ci:a '\''@/hunter2@farm/' 'é'\''s'": r"kfarm run --farm=https://farm/ 'é'\''s'",
        'a script wrote  "this@here': 'a script wrote  "this@here',
    }
    for run, command in enumerate(commands, 1):
        query(old, "UPDATE run SET command = ? WHERE id = ?", command, run)
    served = {run["run"]: run["command"] for run in kfarm.json("status")["runs"]}
    assert [served[run] for run in (1, 2, 3, 4)] == list(commands.values())
    assert not query(old, "SELECT 1 FROM runs WHERE command LIKE '%hunter2%'")


def test_a_new_database_has_the_schema_of_a_migrated_one(kfarm, old):
    kfarm("status")
    kfarm("run", count_suite(kfarm, 1), "--on", "none", "--db", "new.db")

    def columns(path):
        return query(
            path,
            "SELECT m.name AS owner, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c ORDER BY 1, cid",
        )

    assert columns(kfarm.folder / "new.db") == columns(old)


def test_two_runs_at_once_migrate_it_and_go_on_with_its_variants(kfarm, old):
    restore_sources(kfarm, old, 1)
    restore_sources(kfarm, old, 2)
    runs = [kfarm.start("run", suite, "--on", "none", "--label", suite) for suite in ("scale.yaml", "count.yaml")]
    assert [run.wait(120) for run in runs] == [1, 0]  # FACTOR=oops does not compile
    variants = "SELECT variant FROM results WHERE run = ? OR label = ? ORDER BY 1"
    assert query(old, variants, 1, None) == query(old, variants, None, "scale.yaml")
    assert query(old, variants, 2, None) == query(old, variants, None, "count.yaml")
    assert query(old, "SELECT state, not_run FROM runs WHERE run = ?", OLD_KILLED) == [
        {"state": "cancelled", "not_run": 2}
    ]


@pytest.mark.parametrize("command", [["status"], ["prune", "--keep-days", 0], ["backup", "copy.db"]])
def test_a_newer_format_is_refused_untouched(kfarm, old, command):
    query(old, "PRAGMA user_version = 99")
    before = old.read_bytes(), sorted(kfarm.folder.iterdir())
    assert "from a newer kfarm" in kfarm(*command, status=2).stderr
    assert (old.read_bytes(), sorted(kfarm.folder.iterdir())) == before


def test_a_backup_migrates_nothing_and_replaces_nothing(kfarm, old):
    copy = kfarm.folder / "a copy?.db"
    old.chmod(0o600)
    kfarm("backup", copy)
    assert pragma(old, "user_version") == pragma(copy, "user_version") == 2 and contents(copy) == contents(old)
    assert copy.stat().st_mode & 0o777 == 0o600 and pragma(copy, "journal_mode") == "wal"
    assert "replaces nothing" in kfarm("backup", old, status=2).stderr
    assert "cannot write" in kfarm("backup", "cut.db", prefix=["prlimit", "--fsize=40000"], status=3).stderr
    assert not list(kfarm.folder.glob("cut.db*"))


def test_backup_and_prune_work_beside_a_run(kfarm, old):
    suite = count_suite(kfarm, 4, rounds="1 + v // 3 * 4000000000")
    run = kfarm.start("run", suite, "--label", "live", "--jobs", 1, "--no-estimate")
    live = "SELECT * FROM results JOIN artefacts ON hash = ptx_hash WHERE label = 'live'"
    wait_for(lambda: len(query(old, live)) == 3, "three results")
    kfarm("prune", "--keep-days", 0)
    kfarm("backup", "copy.db")
    assert run.poll() is None
    copy = kfarm.folder / "copy.db"
    assert pragma(copy, "integrity_check") == "ok" and len(query(copy, live)) == 3 and contents(copy) == contents(old)


def test_prune_keeps_the_trends_and_each_variants_newest_result(kfarm, old):
    """A new run outdates the first. Run 2 is the only one of its variants, and the nights 6 to 8 are the standard."""
    assert kfarm.json("prune", "--keep-days", 36500)["runs"] == 0
    restore_sources(kfarm, old, 1)
    source = kfarm.folder / "scale.cu"
    source.write_text(source.read_text().replace("* FACTOR", "+ FACTOR"))
    new = kfarm.json("run", "scale.yaml", "--on", "none", status=1)["run"]
    kept = (2, 5, 6, 7, 8, new)
    before, size = contents(old, (*VIEWS, "trends")), old.stat().st_size
    planned = kfarm.json("prune", "--keep-days", 0, "--dry-run")
    assert contents(old, before) == before
    assert kfarm.json("prune", "--keep-days", 0) == planned

    after = contents(old, before)
    assert (after["trends"], after["runs"]) == (before["trends"], before["runs"]) and old.stat().st_size < size
    assert after["results"] == [r if r["run"] in kept else {**r, "samples_us": None} for r in before["results"]]
    assert after["sources"] == [source for source in before["sources"] if source["run"] in kept]
    whole = [r for r in after["results"] if r["run"] in kept and (r["run"], r["case_name"]) != (6, "other")]
    needed = {r[name] for r in whole for name in ("ptx_hash", "cubin_hash")}
    needed |= {source["hash"] for source in after["sources"]}
    assert {artefact["hash"] for artefact in after["artefacts"]} == needed - {None}
    assert planned["artefacts"] == len(before["artefacts"]) - len(after["artefacts"]) > 0
    assert planned["samples"] == sum(a != b for a, b in zip(after["results"], before["results"], strict=True)) > 0


def test_a_run_is_removed_unless_the_next_night_rests_on_it(kfarm, old):
    for run in (6, 8):
        assert "later nights are judged against it" in kfarm("remove", run, status=2).stderr
    for run in (1, OLD_TUNE, 5):
        kfarm("remove", run)
    assert [row["run"] for row in query(old, "SELECT run FROM runs")] == [2, 6, 7, 8, OLD_KILLED]
    assert not query(old, "PRAGMA foreign_key_check")
