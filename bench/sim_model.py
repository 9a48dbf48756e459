#!/usr/bin/env python3
"""Compares the time model with a GPU's measurements, which lie beside each suite as NAME.DEVICE.csv.

The default is every suite of suites/timing that has them. Needs a CUDA toolkit.
"""

import argparse
import csv
import json
import resource
import statistics
import subprocess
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
        command = [ROOT / "build/kfarm", "run", suite, "--db", f"{folder}/db", "--json", *options]
        output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
    return json.loads(output)["results"], processor_seconds() - before


def params_of(result: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in result["params"].items())


def record(suite: Path, device: str) -> None:
    results, _ = run(suite, "--on", "gpu")
    with suite.with_suffix(f".{device}.csv").open("w") as table:
        rows = [(params_of(r), r["registers"], round(r["time_us"], 2)) for r in results]
        csv.writer(table, lineterminator="\n").writerows([("params", "registers", "time_us"), *rows])


def compare(suite: Path, device: str) -> str:
    with suite.with_suffix(f".{device}.csv").open() as table:
        measured = {row["params"]: float(row["time_us"]) for row in csv.DictReader(table)}
    run(suite, "--on", "none")  # fills the compile cache
    results, seconds = run(suite, "--on", "sim", "--device", device)
    pairs = sorted(((r["time_us"], measured[params_of(r)]) for r in results), key=lambda pair: pair[0])
    best = min(measured.values())
    first, top_five = pairs[0][1] / best - 1, min(real for _, real in pairs[:5]) / best - 1
    error = statistics.median(abs(estimate / real - 1) for estimate, real in pairs)
    return f"{suite.stem:12}{len(pairs):9}{first:12.1%}{top_five:14.1%}{error:14.1%}{seconds / len(pairs):13.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", type=Path)
    parser.add_argument("--device", default="h100", help="a built-in device")
    parser.add_argument("--record", action="store_true", help="time the suites on this host's GPU, and write the files")
    args = parser.parse_args()
    tables = sorted(ROOT.glob(f"suites/timing/*.{args.device}.csv"))
    suites = args.suites or [table.with_suffix("").with_suffix(".yaml") for table in tables]
    if args.record:
        for suite in suites:
            record(suite, args.device)
        return
    print("suite        variants  first pick  best of five  median error  s a variant")
    for suite in suites:
        print(compare(suite, args.device), flush=True)


if __name__ == "__main__":
    main()
