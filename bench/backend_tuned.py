#!/usr/bin/env python3
"""Tunes each case of a suite on a GPU, and gives the winner's gain over the best of the vendor's flags.

    bench/backend_tuned.py [--kfarm PROGRAM] [--budget N] [--jobs N] [--keep FILE] [--case GLOB]... [SUITE.yaml...]

The suites default to suites/ordinary and suites/misses. Where a case has rivals, `written` is tuned, and `twin` is
timed beside it. --jobs tunes several cases at once: they take turns on the GPU, but each search then takes longer.
--keep writes every trial's settings and time as JSON lines. The exit status is 1 if any variant gave a wrong answer.
"""

import argparse
import fnmatch
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backend_gpu import ROOT, SWEEP, Result, fastest, run, with_defaults

KEPT = ("case", "backend", "flags", "passes", "status", "message", "time_us", "registers", "spill_stores", "block")
HARMLESS = ("pass", "unchecked", "launch-error")


@dataclass
class Row:
    case: str
    vendor: float
    twin: float
    search: dict[str, Any]
    seconds: float
    trials: list[Result]

    @property
    def gain(self) -> float:
        return float(self.vendor / self.search["best"]["time_us"])


def ask(*command: str | Path) -> Any:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def measure(kfarm: str, budget: int, suite: Path, case: str) -> Row:
    has_twin = "name: twin" in suite.read_text()
    chosen = ["--case", case, *(["--set", "variant=written"] if has_twin else [])]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        database = ["--db", str(folder / "tune.db")]
        start = time.monotonic()
        search = ask(kfarm, "tune", suite, "--on", "gpu", "--json", "--budget", str(budget), *database, *chosen)
        seconds = time.monotonic() - start
        trials = ask(kfarm, "export", str(search["run"]), "--format", "json", *database)["results"]
        sweep = run(kfarm, folder, with_defaults(folder, suite, SWEEP), "--backend", "vendor", *chosen)
        twins = run(kfarm, folder, suite, "--backend=vendor", f"--case={case}", "--set=variant=twin") if has_twin else []
    vendor = fastest(sweep + [trial for trial in trials if trial["backend"] == "vendor"], case)
    return Row(case, vendor, fastest(twins, case), search, seconds, trials)


def show(row: Row) -> None:
    best = row.search["best"]
    passes = [f"{name}={mode}" for name, mode in best["passes"].items() if mode not in ("auto", "off")]
    twin = "-" if math.isnan(row.twin) else f"{row.twin:.1f}"
    times = f"{row.search['baseline']['time_us']:8.1f} {row.vendor:11.1f} {best['time_us']:8.1f} {row.gain:6.2f}"
    print(f"{row.case:18} {times} {twin:>8} {row.seconds:8.1f}  {best['backend']}", *passes, best["flags"], flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kfarm", default=str(ROOT / "build/kfarm"))
    parser.add_argument("--budget", type=int, default=60)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, default=Path("/dev/null"))
    parser.add_argument("--case", action="append")
    parser.add_argument("suites", nargs="*", type=Path)
    options = parser.parse_args()
    failures = 0

    for suite in options.suites or [ROOT / "suites/ordinary/ordinary.yaml", ROOT / "suites/misses/misses.yaml"]:
        names = re.findall(r"^  - name: (\w+)", suite.read_text(), re.MULTILINE)
        cases = [name for name in names if any(fnmatch.fnmatch(name, glob) for glob in options.case or ["*"])]
        gains = []
        print(f"\n{suite.stem:18} baseline  best flags    tuned   gain     twin  seconds  winner")
        with ThreadPoolExecutor(options.jobs) as pool, options.keep.open("a") as kept:
            for future in [pool.submit(measure, options.kfarm, options.budget, suite, case) for case in cases]:
                row = future.result()
                show(row)
                gains.append(row.gain)
                for trial in row.trials:
                    print(json.dumps({key: trial[key] for key in KEPT}), file=kept, flush=True)
                    if trial["status"] not in HARMLESS:
                        print(f"  {trial['status']}: {trial['passes']} {trial['flags']}: {trial['message']}")
                        failures += 1
        if gains:
            mean, gainers = statistics.geometric_mean(gains), sum(gain >= 1.1 for gain in gains)
            print(f"geometric mean {mean:.2f}; {gainers} of {len(gains)} gain 10% or more", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
