#!/usr/bin/env python3
"""Checks on a GPU that the default passes, and `specialize: auto`, are never over 3% slower than the vendor's build.

    bench/backend_defaults.py [--kfarm PROGRAM] [SUITE.yaml...]

The suites default to those of the backend, the examples, and the baselines of the tuning suites. Each variant is held
against the vendor's build of the same params and flags. The exit status is 1 if one is slower, or fails.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped,import-not-found,unused-ignore]
from backend_gpu import ROOT, Result

FOLDERS = ["ordinary", "misses", "habits", "seeds", "passes", "examples", "demo", "starter", "host-code", "tuning"]
SUITES = [path for folder in FOLDERS for path in sorted((ROOT / "suites" / folder).glob("*.yaml"))]
MOST_LOSS = 1.03


def with_both_modes(case: dict[str, Any]) -> dict[str, Any]:
    """The first three values of each param keep a suite for tuning small."""
    params = {name: v[:3] if isinstance(v, list) else v for name, v in case.get("params", {}).items()}
    return case | {"passes": {"specialize": ["off", "auto"]}, "backend": ["vendor", "embedded"], "params": params}


def write_copy(folder: Path, suite: Path) -> Path:
    place = folder / suite.parent.name
    if not place.exists():
        subprocess.run(["cp", "-r", suite.parent, place], check=True)
    text = yaml.load(suite.read_text(), yaml.BaseLoader)
    text.get("defaults", {}).pop("passes", None)
    text["cases"] = [with_both_modes(case) for case in text["cases"]]
    (place / suite.name).write_text(yaml.safe_dump(text, sort_keys=False))
    return place / suite.name


def identify(result: Result) -> str:
    params = (f"{name}={value}" for name, value in result["params"].items())
    return " ".join(filter(None, [result["case"], result["rival"], *params, result["flags"]]))


def report(results: list[Result]) -> tuple[int, int]:
    """Gives how many variants were compared, and how many of them were slower or failed."""
    vendor = {identify(r): r for r in results if r["backend"] == "vendor" and r["time_us"]}
    ours = [r for r in results if r["backend"] == "embedded" and identify(r) in vendor]
    losses = 0
    for result in ours:
        base = vendor[identify(result)]
        ratio = (result["time_us"] or float("inf")) / base["time_us"]
        is_same = result["code_hash"] == base["code_hash"]
        is_loss = not result["time_us"] or (ratio > MOST_LOSS and not is_same)
        losses += is_loss
        note = "the same code" if is_same else f"SLOWER {result['message'] or ''}" if is_loss else ""
        mode = result["passes"]["specialize"]
        print(f"{identify(result):48} {mode:5} {base['time_us']:9.1f} {1 / ratio:6.2f}x  {note}", flush=True)
    return len(ours), losses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kfarm", default=str(ROOT / "build/kfarm"))
    parser.add_argument("--on", choices=["gpu", "none"], default="gpu", help="none only fills the compile cache")
    parser.add_argument("suites", nargs="*", type=Path)
    options = parser.parse_args()
    suites = options.suites or [suite for suite in SUITES if suite.name != "vendor-sweep.yaml"]

    with tempfile.TemporaryDirectory() as name:
        copies = [write_copy(Path(name), suite.resolve()) for suite in suites]
        command = [options.kfarm, "run", *copies, "--on", options.on, "--json", "--db", Path(name) / "runs.db"]
        done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    results = json.loads(done.stdout)["results"]
    counts = [
        report([r for r in results if r["suite"] == suite]) for suite in dict.fromkeys(r["suite"] for r in results)
    ]
    compared, losses = map(sum, zip(*counts, strict=True))
    print(f"{compared} of {len(results)} variants compared; {losses} slower or failed")
    return int(losses > 0)


if __name__ == "__main__":
    sys.exit(main())
