"""What a run or a search gives back: the command's JSON, with attributes for its keys."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._case import Case
from ._command import Error
from ._launch import Launcher

if TYPE_CHECKING:
    import pandas


class Row(Mapping[str, Any]):
    """One JSON object. `row.status` is `row["status"]`."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(name)
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        shown = ("run", "label", "state", "case", "params", "backend", "status", "time_us")
        return f"{type(self).__name__}({', '.join(f'{k}={self[k]!r}' for k in shown if self.get(k) is not None)})"


class Trial(Row):
    """One variant's result."""

    params: dict[str, Any]
    status: str
    message: str | None
    time_us: float | None
    registers: int | None


class Rows(list[Row]):
    def to_pandas(self) -> pandas.DataFrame:
        return data_frame(self)


def data_frame(rows: Iterable[Mapping[str, Any]]) -> pandas.DataFrame:
    """Each param gets a column, ahead of the fields. One that is named like a field becomes `params.NAME`."""
    import pandas

    def flatten(row: Mapping[str, Any]) -> dict[str, Any]:
        params = row.get("params") or {}
        return {**{f"params.{name}" if name in row else name: value for name, value in params.items()}, **row}

    return pandas.DataFrame([flatten(row) for row in rows])


class Run:
    """The results of a run. `json` is all that the command printed."""

    def __init__(self, json: dict[str, Any], case: Case | None = None) -> None:
        self.json = json
        self.run: int = json["run"]
        self.complete: bool = json["complete"]
        self.results = [Trial(result) for result in json["results"]]
        self._case = case

    @property
    def ok(self) -> bool:
        """Whether the command would exit with 0."""
        return bool(self.json.get("verdict") == "clean")

    def __iter__(self) -> Iterator[Trial]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return f"<kfarm run {self.run}: {len(self)} results, {self.json.get('verdict')}>"

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each variant, failures included."""
        return data_frame(self.results)

    def save_suite(self, path: str | os.PathLike[str]) -> None:
        """Writes a suite that repeats this call, with its arrays and source in the folder NAME.data beside it."""
        if not self._case:
            raise Error("only a kernel that was described in Python can be saved as a suite")
        self._case.save(Path(path))


class Winner(Trial):
    """A search's best correct variant."""

    def __init__(self, fields: Mapping[str, Any], launcher: Launcher | None) -> None:
        super().__init__(fields)
        self._launcher = launcher

    def kernel(self, *arguments: Any, stream: int | None = None) -> None:
        """Launches it on arrays like those that it was tuned on, without waiting for it.

        The stream is PyTorch's or CuPy's current one, unless `stream` gives the handle of another.
        """
        if not self._launcher:
            raise Error("only a finished search of one plain CUDA launch, on arrays and numbers, can be launched")
        self._launcher(arguments, stream)


class Search(Run):
    """The trials of a search, and its winner. For a case of several shapes, `shapes` has a search for each."""

    def __init__(
        self, json: dict[str, Any], case: Case | None, best: Winner | None, shapes: Iterable[Search] = ()
    ) -> None:
        super().__init__(json, case)
        self.shapes = list(shapes)
        self.shape: dict[str, int] | None = json.get("shape")
        self._best = best
        self.baseline = Trial(json["baseline"]) if json["baseline"] else None
        self.speedup: float | None = (json["speedup"] or {}).get("ratio")

    @property
    def best(self) -> Winner:
        if self.shapes:
            raise Error("each shape has a winner of its own: see `shape` and `best` of each of `shapes`", self)
        if self._best is None:
            raise Error("this search has no correct variant", self)
        return self._best

    def __repr__(self) -> str:
        found = f"{len(self.shapes)} shapes" if self.shapes else self._best
        return f"<kfarm search {self.run}: {len(self)} trials, {found}>"
