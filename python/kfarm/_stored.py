"""Reads what earlier runs stored, from a database or a farm."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from pathlib import Path

from ._case import Source
from ._command import Error, call, option_words
from ._results import Row, Rows, Run


def read_run(name: int | str = "latest", *, db: Source | None = None, farm: str | None = None) -> Run:
    """The run with this id, label or commit."""
    words = ["export", f"id:{name}" if isinstance(name, int) else name, *option_words({"db": db, "farm": farm})]
    return Run(call(words).json)


def read_runs(*, db: Source | None = None, farm: str | None = None) -> Rows:
    """The recent runs, as `kfarm status` lists them."""
    return Rows(map(Row, call(["status", *option_words({"db": db, "farm": farm})]).json["runs"]))


def read_trends(*, suite: str | None = None, case: str | None = None, db: Source | None = None) -> Rows:
    """The database's view `trends`: each variant's figures in each run, oldest first."""
    path = Path(db or os.environ.get("KFARM_DB") or "kfarm.db").absolute()
    query = """SELECT * FROM trends WHERE (:suite IS NULL OR suite = :suite) AND (:case IS NULL OR case_name = :case)
               ORDER BY time, run, position"""
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            rows = [dict(row) for row in connection.execute(query, {"suite": suite, "case": case})]
    except sqlite3.Error as error:
        raise Error(f"cannot read the trends of {path}: {error}") from None
    for row in rows:
        row["case"] = row.pop("case_name")
        row.update({name: json.loads(row[name] or "{}") for name in ("params", "passes")})
    return Rows(map(Row, rows))
