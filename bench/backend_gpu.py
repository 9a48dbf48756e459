#!/usr/bin/env python3
"""Times the embedded backend on a GPU against the baseline and the best of 24 settings of the vendor's flags.

    bench/backend_gpu.py [--kfarm PROGRAM] [--twins TWINS.yaml] [SUITE.yaml...]

The suites default to suites/seeds and suites/passes. The exit status is 1 if a variant fails, or if the embedded
backend is more than 3% slower than the baseline on any case.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Result = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
CAPS = ", ".join(f"--maxrregcount={cap}" for cap in (32, 40, 64, 96, 128))
SWEEP = f'  flags: [["", --restrict], ["", {CAPS}], [-Xptxas -O3, -Xptxas -O2]]\n'
SPECIALIZED_SEEDS = ["stencil3d", "conv2d", "permute4d", "rowdot"]


def run(kfarm: str, folder: Path, suite: Path, *options: str) -> list[Result]:
    command = [kfarm, "run", str(suite), "--on", "gpu", "--json", "--db", str(folder / "runs.db"), *options]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    results: list[Result] = json.loads(done.stdout)["results"]
    return results


def with_defaults(folder: Path, suite: Path, defaults: str) -> Path:
    """A copy of the suite, beside copies of its files, with more defaults."""
    copy = shutil.copytree(suite.parent, folder / suite.parent.name, dirs_exist_ok=True) / suite.name
    text = suite.read_text()
    if "\ndefaults:\n" not in text:
        text = text.replace("\ncases:\n", "\ndefaults:\ncases:\n")
    Path(copy).write_text(text.replace("\ndefaults:\n", "\ndefaults:\n" + defaults))
    return Path(copy)


def fastest(results: list[Result], case: str) -> float:
    times = [r["time_us"] for r in results if r["case"] == case and r["status"] in ("pass", "unchecked")]
    return float(min(times, default="nan"))


def figures(result: Result) -> str:
    spills = result["spill_stores"] + result["spill_loads"]
    return f"{result['registers']}/{result['stack_bytes']}/{spills}/{result['shared_bytes']}"


def report(title: str, results: list[Result], sweep: list[Result], twins: list[Result]) -> bool:
    """Prints one group of cases, and says whether all is well."""
    baselines = {r["case"]: r for r in results if r["backend"] == "vendor"}
    gains, fine = [], True
    print(f"\n{title:22} baseline  best flags  embedded   gain     twin  registers/stack/spill/shared")
    for result in (r for r in results if r["backend"] == "embedded"):
        case, time = result["case"], result["time_us"]
        if result["status"] != "pass":
            print(f"{case:22} {result['status']}: {result['message']}")
            fine = False
            continue
        baseline = baselines[case]
        best = min(baseline["time_us"], fastest(sweep, case))
        gains.append(best / time)
        fine = fine and time <= 1.03 * baseline["time_us"]
        times = f"{baseline['time_us']:8.1f} {best:11.1f} {time:9.1f} {gains[-1]:6.2f} {fastest(twins, case):8.1f}"
        print(f"{case:22} {times.replace('nan', '  -')}  {figures(baseline)} -> {figures(result)}")
    if gains:
        print(f"{'geometric mean':52} {statistics.geometric_mean(gains):7.2f}", flush=True)
    return fine


def measure(kfarm: str, folder: Path, suite: Path, twins: list[Result]) -> bool:
    sweep = run(kfarm, folder, with_defaults(folder, suite, SWEEP), "--backend", "vendor")
    if suite.name != "seeds.yaml":
        return report(suite.stem, run(kfarm, folder, suite), sweep, twins)

    spilling = with_defaults(folder, suite, SWEEP + "  params: {VENDOR_SMEM_SPILLING: 1}\n")
    sweep += run(kfarm, folder, spilling, "--backend", "vendor", "--case", "spill_*")
    defaults = [r for r in run(kfarm, folder, suite) if r["case"] not in SPECIALIZED_SEEDS]
    specialized = run(kfarm, folder, suite, "--set", "specialize=on", *(f"--case={case}" for case in SPECIALIZED_SEEDS))
    return report("seeds, default passes", defaults, sweep, twins) & report(
        "seeds, specialize", specialized, sweep, twins
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kfarm", default=str(ROOT / "build/kfarm"))
    parser.add_argument("--twins", type=Path, help="a suite of the same cases, rewritten by hand")
    parser.add_argument("suites", nargs="*", type=Path)
    args = parser.parse_args()
    suites = args.suites or [ROOT / "suites/seeds/seeds.yaml", *sorted((ROOT / "suites/passes").glob("*.yaml"))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        twins = run(args.kfarm, folder, args.twins, "--backend", "vendor") if args.twins else []
        fine = [measure(args.kfarm, folder, suite.resolve(), twins) for suite in suites]
    return not all(fine)


if __name__ == "__main__":
    sys.exit(main())
