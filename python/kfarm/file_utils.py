"""What scripts for Kernel Tuner take from its module of this name: writers of T4 files.

They write the rows as the script has them by then, which `kfarm export --format t4` cannot know.
"""

from __future__ import annotations

import platform
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ._case import Source
from ._command import call
from ._kernel_tuner_cache import json_path, to_json
from ._scratch import write_whole

T4_VERSION = "1.0.0"
T4_TIMES = {
    "compile_time": "compilation",
    "benchmark_time": "benchmark",
    "framework_time": "framework",
    "strategy_time": "search_algorithm",
    "verification_time": "validation",
    "times": "runtimes",
}
INVALIDITIES = {None: "correct", "CompilationFailedConfig": "compile"}


def _write(name: Source, contents: Mapping[str, Any]) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write_whole(json_path(name), to_json({**contents, "schema_version": T4_VERSION}))


def _t4_result(row: Mapping[str, Any], params: Collection[str], objective: str) -> dict[str, Any]:
    measured = [name for name in row if name not in {*params, *T4_TIMES, "timestamp", "kfarm", "__error__"}]
    return {
        "timestamp": row.get("timestamp"),
        "configuration": {name: row[name] for name in params},
        "times": {"runtimes": [], **{theirs: row[ours] for ours, theirs in T4_TIMES.items() if ours in row}},
        "invalidity": INVALIDITIES.get(row.get("__error__"), "runtime"),
        "correctness": int(row.get("kfarm", {}).get("status") != "wrong"),
        "measurements": [{"name": k, "value": row[k], "unit": "ms" if k == "time" else ""} for k in measured],
        "objectives": [objective],
    }


def store_output_file(
    output_filename: Source, results: Iterable[Mapping[str, Any]], tune_params: Collection[str], objective: str = "time"
) -> None:
    rows = [_t4_result(row, tune_params, objective) for row in results]
    _write(output_filename, {"results": rows, "metadata": {"timeunit": "milliseconds"}})


def store_metadata_file(metadata_filename: Source) -> None:
    """The machine, as `kfarm doctor` finds it."""
    environment = {"requirements": [], "platform": platform.platform(), "kfarm": call(["doctor"]).json}
    _write(metadata_filename, {"metadata": {"hardware": {}, "environment": environment}})
