"""The database among other users and processes: modes, locks, full disks and folders that cannot be written."""

import fcntl
import gzip
import json
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager

import pytest
from farm import Farm, fetch
from harness import ROOT, require, wait_for

from suites import count_suite, statuses

# Root without the capabilities that let it ignore modes.
AS_A_USER = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def put_released(path):
    path.write_bytes(gzip.decompress((ROOT / "tests/data/format-2.db.gz").read_bytes()))


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "ballast"}


def rescue(kfarm, db, **options):
    """What must work wherever the file can be read. Gives the label of run 2."""
    assert len(kfarm.json("status", "--db", db, **options)["runs"]) == 9
    assert len(kfarm.json("export", "first", "--db", db, **options)["results"]) == 3
    kfarm("backup", "copy.db", "--db", db, **options)
    exported = kfarm.json("export", 2, "--db", db, **options)
    assert exported == kfarm.json("export", 2, "--db", "copy.db")
    return exported["label"]


def prepare(kfarm, db, state):
    """With a log, the label of run 2 is in that log alone."""
    put_released(kfarm.folder / "origin.db")
    if state != "released":
        kfarm("status", "--db", "origin.db")
    with closing(sqlite3.connect(kfarm.folder / "origin.db")) as writer:
        if state == "with a log":
            writer.execute("UPDATE run SET label = 'late' WHERE id = 2").connection.commit()
            shutil.copy(kfarm.folder / "origin.db-wal", f"{db}-wal")
        shutil.copy(kfarm.folder / "origin.db", db)
    return "late" if state == "with a log" else None


STATES = pytest.mark.parametrize("state", ["released", "current", "with a log"])


@STATES
def test_a_database_that_cannot_be_written_is_read_and_left_alone(kfarm, state):
    theirs = kfarm.folder / "theirs 100%?"
    theirs.mkdir()
    db = theirs / "kfarm.db"
    label = prepare(kfarm, db, state)
    for path in (*theirs.iterdir(), theirs):
        path.chmod(0o555)
    before = listing(theirs)
    assert rescue(kfarm, db, prefix=AS_A_USER) == label
    assert "cannot write" in kfarm("remove", 1, "--db", db, prefix=AS_A_USER, status=3).stderr
    assert listing(theirs) == before
    theirs.chmod(0o755)


def test_a_reader_that_holds_no_lock_notices_a_write(kfarm):
    db = kfarm.folder / "kfarm.db"
    put_released(db)
    db.chmod(0o444)
    url = kfarm.start("serve", "--http", "127.0.0.1:0", prefix=AS_A_USER).stdout.readline().split()[-1]
    assert len(json.loads(fetch(f"{url}api/v1/runs"))["runs"]) == 9 and not list(kfarm.folder.glob("kfarm.db?*"))
    db.chmod(0o644)
    kfarm("remove", 5)
    with pytest.raises(OSError, match="500"):
        fetch(f"{url}api/v1/runs")
    assert len(json.loads(fetch(f"{url}api/v1/runs"))["runs"]) == 8


@STATES
def test_a_database_on_a_full_disk_can_be_read_and_rescued(kfarm, state):
    disk = kfarm.folder / "disk"
    disk.mkdir()
    require(subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", disk]).returncode == 0, "to mount")
    try:
        label = prepare(kfarm, disk / "kfarm.db", state)
        with pytest.raises(OSError):
            (disk / "ballast").write_bytes(bytes(2 << 20))
        assert rescue(kfarm, disk / "kfarm.db", env={"TMPDIR": str(disk)}) == label
        assert "the disk is full" in kfarm("remove", 1, "--db", disk / "kfarm.db", status=3).stderr
        (disk / "ballast").unlink()
        kfarm("remove", 1, "--db", disk / "kfarm.db")
        assert kfarm.json("export", 2, "--db", disk / "kfarm.db")["label"] == label
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_the_database_its_side_files_and_backups_are_private(kfarm):
    kfarm.start("serve", "--http", "127.0.0.1:0", umask=0).stdout.readline()
    modes = {path.name: path.stat().st_mode & 0o777 for path in kfarm.folder.glob("kfarm.db*")}
    assert modes == {f"kfarm.db{side}": 0o600 for side in ("", "-wal", "-shm", ".lock")}
    for shared, lock in ((0o644, 0o600), (0o664, 0o660)):
        (kfarm.folder / "kfarm.db").chmod(shared)
        kfarm("backup", f"{shared}.db", umask=0)
        assert (kfarm.folder / f"{shared}.db").stat().st_mode & 0o777 == 0o600
        assert (kfarm.folder / "kfarm.db.lock").stat().st_mode & 0o777 == lock


@contextmanager
def kfarms_lock(db):
    with open(f"{db}.lock") as lock:
        fcntl.lockf(lock, fcntl.LOCK_SH)
        yield


@contextmanager
def sqlites_lock(db):
    with closing(sqlite3.connect(db, timeout=30)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize("held", [kfarms_lock, sqlites_lock])
def test_a_coordinator_outlasts_a_held_lock_and_goes_on_answering(kfarm, held):
    farm = Farm(kfarm)
    farm.agent("a")
    with held(farm.dir / "kfarm.db"):
        run = kfarm.start("run", count_suite(kfarm, 2), "--json")
        wait_for(lambda: "keeps it locked" in farm.log("coordinator"), "the complaint", 20)
        assert farm.request("/healthz")[0] == 503 and "keeps it locked" in kfarm("status").stdout
    assert statuses(json.loads(run.communicate(timeout=60)[0])["results"]) == ["unchecked", "pass"]
    assert farm.request("/healthz")[0] == 200 and farm.log("coordinator").count("has joined") == 1
    with held(farm.dir / "kfarm.db"):
        farm.coordinator.terminate()
        assert farm.coordinator.wait(20) == 0


def test_a_command_reads_past_a_held_lock_and_says_when_it_must_wait(kfarm):
    put_released(kfarm.folder / "kfarm.db")
    kfarm("status")
    with kfarms_lock(kfarm.folder / "kfarm.db"):
        assert kfarm.start("status").wait(20) == 0
        waiting = kfarm.start("remove", 5)
        assert "another process has locked kfarm.db" in waiting.stderr.readline()
    assert waiting.wait(20) == 0


def test_a_failed_read_drops_no_agent(kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    with closing(sqlite3.connect(farm.dir / "kfarm.db", timeout=30)) as db:
        db.execute("PRAGMA legacy_alter_table = ON")
        db.execute("ALTER TABLE track RENAME TO hidden")
    for path in ("/metrics", "/api/v1/views/kernels"):
        status, body = farm.request(path, token=True)
        assert status == 500 and "track" in body
        assert "a" in farm.agents() and farm.request("/healthz")[0] == 200
    assert farm.log("coordinator").count("has joined") == 1


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_backup_that_is_ended_leaves_no_draft_for_good(kfarm, ending):
    put_released(kfarm.folder / "kfarm.db")
    copies = kfarm.folder / "copies"
    copies.mkdir()
    with closing(sqlite3.connect(kfarm.folder / "kfarm.db")) as db, db:
        db.execute("INSERT INTO artefact VALUES ('large', zeroblob(100000000))")
    backup = kfarm.start("backup", "copies/monday.db")
    while backup.poll() is None and not any(copies.iterdir()):
        pass
    backup.send_signal(signal.SIGSTOP)
    (draft,) = copies.iterdir()
    if draft.name == "monday.db":
        pytest.skip("the backup was over before it could be stopped")
    backup.send_signal(ending)
    backup.send_signal(signal.SIGCONT)
    backup.wait(20)
    assert draft.exists() == (ending == signal.SIGKILL)
    put_released(kfarm.folder / "kfarm.db")
    kfarm("backup", "copies/tuesday.db")
    assert {path.name for path in copies.iterdir()} <= {"monday.db", "tuesday.db"}


def test_an_sqlite_that_is_too_old_is_named(kfarm):
    stub = 'int sqlite3_libversion_number(void) { return 3031001; } char *sqlite3_libversion(void) { return "3.31.1"; }'
    subprocess.run(["cc", "-shared", "-fPIC", kfarm.write("old.c", stub), "-o", kfarm.folder / "old.so"], check=True)
    kfarm.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    kfarm.env["LD_PRELOAD"] = str(kfarm.folder / "old.so")
    for said in (kfarm("run", count_suite(kfarm, 1), status=3).stderr, kfarm("doctor", status=None).stdout):
        assert "needs SQLite 3.34.0 or later, and this host has 3.31.1" in said
    assert not (kfarm.folder / "kfarm.db").exists()
