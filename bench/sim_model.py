#!/usr/bin/env python3
"""Compares the time model with an H100's measurements: bench/sim_model.py [SUITE...]

Each suite needs NAME.h100.csv beside it. The default is all of suites/timing. Needs a CUDA toolkit.
"""

import csv
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def run(suite: Path, *options: str) -> tuple[list[dict[str, Any]], float]:
    """The results, and the processor time that they took."""

    def processor_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = processor_seconds()
    with tempfile.TemporaryDirectory() as folder:
        command = [ROOT / "build/kfarm", "run", suite, "--on", "sim", "--db", f"{folder}/db", "--json", *options]
        output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
    return json.loads(output)["results"], processor_seconds() - before


def compare(suite: Path) -> str:
    with suite.with_suffix(".h100.csv").open() as table:
        measured = {row["params"]: float(row["time_us"]) for row in csv.DictReader(table)}
    run(suite, "--no-estimate")  # fills the compile cache
    results, seconds = run(suite)
    pairs = sorted(
        ((r["time_us"], measured[" ".join(f"{k}={v}" for k, v in r["params"].items())]) for r in results),
        key=lambda pair: pair[0],
    )
    best = min(measured.values())
    first, top_five = pairs[0][1] / best - 1, min(real for _, real in pairs[:5]) / best - 1
    error = statistics.median(abs(estimate / real - 1) for estimate, real in pairs)
    return f"{suite.stem:12}{len(pairs):9}{first:12.1%}{top_five:14.1%}{error:14.1%}{seconds / len(pairs):13.2f}"


def main() -> None:
    print("suite        variants  first pick  best of five  median error  s a variant")
    for suite in map(Path, sys.argv[1:]) if sys.argv[1:] else sorted(ROOT.glob("suites/timing/*.yaml")):
        print(compare(suite), flush=True)


if __name__ == "__main__":
    main()
