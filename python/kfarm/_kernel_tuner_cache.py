"""Kernel Tuner's cache file, which has a row for each configuration that was measured."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from ._command import Error
from ._kernel_tuner_case import Config, Problem
from ._scratch import write_whole


def to_json(value: Any) -> str:
    return json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))


def json_path(name: Any) -> Path:
    return Path(os.fspath(name).removesuffix(".json") + ".json")


def _read(path: Path) -> Config:
    """Kernel Tuner leaves the last two braces out until it ends."""
    text = path.read_text(encoding="utf-8").strip()
    try:
        return dict(json.loads(text.removesuffix(",") + "}}" if text.endswith((",", "{")) else text))
    except (ValueError, TypeError) as error:
        raise Error(f"{path} is no cache of Kernel Tuner's: {error}") from None


class Cache:
    def __init__(self, name: Any, problem: Problem, objective: str, device_name: str | None) -> None:
        """With no `device_name`, the rows may be of any device."""
        self._path = json_path(name)
        size = "callable" if callable(problem.problem_size) else json.loads(to_json(problem.problem_size))
        own = {"device_name": device_name, "kernel_name": problem.kernel_name, "problem_size": size}
        own["tune_params_keys"] = list(problem.axes)
        found = _read(self._path) if self._path.exists() else {}
        for key, value in own.items():
            if value is not None and not np.array_equal(np.ravel(found.get(key, value)), np.ravel(value)):
                raise Error(f"the cache {self._path} has the {key} {found[key]}, and this call {value}; name another")
        self.rows: dict[str, Config] = found.pop("cache", {})
        self.head = {**own, "objective": objective, **found, "tune_params": problem.axes}

    def save(self) -> None:
        write_whole(self._path, to_json({**self.head, "cache": self.rows}))
