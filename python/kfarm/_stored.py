"""Reads what earlier runs stored, from a database or a farm."""

from __future__ import annotations

from ._case import Source
from ._command import call, option_words
from ._results import Row, Rows, Run


def read_run(name: int | str = "latest", *, db: Source | None = None, farm: str | None = None) -> Run:
    """The run with this id, label or commit."""
    words = ["export", name if isinstance(name, str) else f"id:{name}", *option_words({"db": db, "farm": farm})]
    return Run(call(words).json)


def read_runs(*, db: Source | None = None, farm: str | None = None) -> Rows:
    """The recent runs, as `kfarm status` lists them."""
    return Rows(map(Row, call(["status", *option_words({"db": db, "farm": farm})]).json["runs"]))


def read_trends(
    *, suite: str | None = None, case: str | None = None, db: Source | None = None, farm: str | None = None
) -> Rows:
    """Each variant's figures in each run, oldest first."""
    words = ["trends", *([suite] if suite else []), *option_words({"case": case, "db": db, "farm": farm})]
    points = sorted(call(words).json["points"], key=lambda point: (point["time"], point["run"], point["position"]))
    return Rows(Row({"case": point.pop("case_name"), **point}) for point in points)
