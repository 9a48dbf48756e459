#!/usr/bin/env python3
"""Tunes each case of a suite on a GPU, and gives the winner's gain over the best of the vendor's flags.

    bench/backend_tuned.py [--kfarm PROGRAM] [--budget N] [--keep FILE] [--case GLOB]... [SUITE.yaml...]

The suites default to suites/ordinary and suites/misses. Where a case has rivals, `written` is tuned, and `twin` is
timed beside it. --keep writes every trial's settings and time as JSON lines.
The exit status is 1 if any variant gave a wrong answer.
"""

import argparse
import fnmatch
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from backend_gpu import ROOT, SWEEP, Result, fastest, run, with_defaults

KEPT = ("case", "backend", "flags", "passes", "status", "message", "time_us", "registers", "spill_stores", "block")
HARMLESS = ("pass", "unchecked", "launch-error")


@dataclass
class Tuned:
    search: dict[str, Any]
    seconds: float
    trials: list[Result]


def ask(*command: str | Path) -> Any:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def tune(kfarm: str, folder: Path, suite: Path, *options: str) -> Tuned:
    database = ["--db", str(folder / "tune.db")]
    start = time.monotonic()
    search = ask(kfarm, "tune", suite, "--on", "gpu", "--json", *database, *options)
    seconds = time.monotonic() - start
    return Tuned(search, seconds, ask(kfarm, "export", str(search["run"]), "--format", "json", *database)["results"])


def show(case: str, tuned: Tuned, vendor: float, twin: float) -> None:
    best = tuned.search["best"]
    passes = [f"{name}={mode}" for name, mode in best["passes"].items() if mode not in ("auto", "off")]
    times = f"{tuned.search['baseline']['time_us']:8.1f} {vendor:11.1f} {best['time_us']:8.1f}"
    line = f"{times} {vendor / best['time_us']:6.2f} {twin:8.1f} {tuned.seconds:8.1f}".replace("nan", "  -")
    print(f"{case:18} {line}  {best['backend']}", *passes, best["flags"], flush=True)


def measure(options: argparse.Namespace, folder: Path, suite: Path, kept: TextIO) -> bool:
    """Prints one suite, and says whether every answer was right."""
    names = re.findall(r"^  - name: (\w+)", suite.read_text(), re.MULTILINE)
    cases = [name for name in names if any(fnmatch.fnmatch(name, glob) for glob in options.case or ["*"])]
    vendor = ["--backend=vendor", *(f"--case={case}" for case in cases)]
    written = ["--set=variant=written"] if "name: twin" in suite.read_text() else []
    gains, fine = [], True

    if not cases:
        return True
    sweep = run(options.kfarm, folder, with_defaults(folder, suite, SWEEP), *vendor, *written)
    twins = run(options.kfarm, folder, suite, *vendor, "--set=variant=twin") if written else []
    print(f"\n{suite.stem:18} baseline  best flags    tuned   gain     twin  seconds  winner")
    for case in cases:
        tuned = tune(options.kfarm, folder, suite, f"--budget={options.budget}", f"--case={case}", *written)
        flags = fastest(sweep + [trial for trial in tuned.trials if trial["backend"] == "vendor"], case)
        show(case, tuned, flags, fastest(twins, case))
        gains.append(flags / tuned.search["best"]["time_us"])
        for trial in tuned.trials:
            print(json.dumps({key: trial[key] for key in KEPT}), file=kept, flush=True)
            if trial["status"] not in HARMLESS:
                print(f"  {trial['status']}: {trial['passes']} {trial['flags']}: {trial['message']}")
                fine = False
    mean, gainers = statistics.geometric_mean(gains), sum(gain >= 1.1 for gain in gains)
    print(f"geometric mean {mean:.2f}; {gainers} of {len(gains)} gain 10% or more", flush=True)
    return fine


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kfarm", default=str(ROOT / "build/kfarm"))
    parser.add_argument("--budget", type=int, default=60)
    parser.add_argument("--keep", type=Path, default=Path("/dev/null"))
    parser.add_argument("--case", action="append")
    parser.add_argument("suites", nargs="*", type=Path)
    options = parser.parse_args()
    suites = options.suites or [ROOT / "suites/ordinary/ordinary.yaml", ROOT / "suites/misses/misses.yaml"]

    with tempfile.TemporaryDirectory() as folder, options.keep.open("a") as kept:
        verdicts = [measure(options, Path(folder), suite, kept) for suite in suites]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
