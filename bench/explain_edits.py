#!/usr/bin/env python3
"""Plants slowdowns and harmless edits in kernels of suites/, and sees what `kfarm explain` makes of them.

    bench/explain_edits.py [--kfarm PROGRAM] [--edits FILE] [--on none|sim|gpu] [--counters] [--keep DIR] [NAME...]

The edits are in explain_edits.yaml. Both versions are run, by default only compiled, and each change is explained on
one core. With `--on gpu` the table has the measured times. With --counters, a second table has the simulator's counts
beside Nsight Compute's. A database in the folder of --keep is explained again, and nothing is run.
"""

import argparse
import copy
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped,import-not-found,unused-ignore]

ROOT = Path(__file__).resolve().parents[1]
COUNTERS = ("bank_conflicts", "l1_sectors", "instructions")
Json = dict[str, Any]


def apply(text: str, entry: str, pairs: list[list[str]]) -> str:
    for old, new in pairs:
        at = text.find(old, text.find(f"{entry}("))
        at = text.index(old) if at < 0 else at
        text = text[:at] + new + text[at + len(old) :]
    return text


@functools.cache
def cases_of(suite: Path) -> Json:
    return {case["name"]: case for case in yaml.safe_load(suite.read_text())["cases"]}


def pinned_case(name: str, edit: Json) -> tuple[Json, Path]:
    """The case with one variant and no data files, and its source."""
    suite, case_name = edit["case"].split(":")
    path = ROOT / "suites" / suite
    case = copy.deepcopy(cases_of(path)[case_name])
    source, chosen = path.parent / case["source"], edit.get("set", {})
    for key in case.keys() & {"params", "vars"}:
        case[key] = {axis: [chosen.get(axis, values[0])] for axis, values in case[key].items()}
    for size in case["sizes"].keys() & chosen.keys():
        case["sizes"][size]["gpu"] = chosen[size]
    case["args"] = [{key: arg[key] for key in arg if key not in ("file", "expect")} for arg in case["args"]]
    kept = {key: case[key] for key in case if key not in ("reference", "flags")}
    own = {"name": name, "entry": case.get("entry", case_name), "source": f"{name}/{source.name}", "backend": "vendor"}
    return kept | own, source


def write_suite(folder: Path, edits: Json, is_edited: bool) -> Path:
    cases = []
    shutil.copytree(ROOT / "suites/calibrate", folder / "calibrate", dirs_exist_ok=True)
    for name, edit in edits.items():
        case, source = pinned_case(name, edit)
        (folder / name).mkdir(parents=True, exist_ok=True)
        pairs = edit.get("edit" if is_edited else "before", [])
        (folder / case["source"]).write_text(apply(source.read_text(), case["entry"], pairs))
        cases.append(case | (edit.get("keys", {}) if is_edited else {}))
    (folder / "edits.yaml").write_text(json.dumps({"suite": "edits", "cases": cases}, indent=1))
    return folder / "edits.yaml"


def ask(*command: str | Path) -> Any:
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def by_case(run: Json) -> Json:
    return {result["case"]: result for result in run["results"]}


def is_right(edit: Json, causes: list[Json], folder: Path) -> bool:
    if "kind" not in edit or not causes:
        return "kind" not in edit and not causes
    first = causes[0]
    if first["kind"] != edit["kind"] or not first["line"]:
        return first["kind"] == edit["kind"] and "paid" not in edit
    return "paid" in edit and edit["paid"] in (folder / first["file"]).read_text().splitlines()[first["line"] - 1]


def explain_all(kfarm: str, folder: Path, edits: Json) -> bool:
    database = ("--db", folder / "edits.db")
    old, new = (by_case(ask(kfarm, "export", label, "--format", "json", *database)) for label in ("old", "new"))
    right, longest = {True: 0, False: 0}, 0.0
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print(f"{'edit':20} {'planted':16} {'old us':>8} {'new us':>8} {'wall s':>6} {'CPU s':>6}  first cause")
    for name, edit in edits.items():
        start, used = time.monotonic(), sum(os.times()[2:4])
        causes = ask(kfarm, "explain", "old", "new", "--case", name, "--json", *database)["causes"]
        wall, cpu = time.monotonic() - start, sum(os.times()[2:4]) - used
        verdict = is_right(edit, causes, folder / "new")
        right["kind" in edit] += verdict
        longest = max(longest, cpu)
        first = "{kind} at line {line}, share {share}".format(**causes[0]) if causes else "none"
        times = " ".join(f"{run[name]['time_us'] or float('nan'):8.1f}" for run in (old, new))
        print(f"{name:20} {edit.get('kind', '-'):16} {times} {wall:6.2f} {cpu:6.2f}  {first}{' WRONG' * (not verdict)}")
    planted = sum("kind" in edit for edit in edits.values())
    print(f"{right[True]} of {planted} slowdowns have the right kind and line;", end=" ")
    print(f"{right[False]} of {len(edits) - planted} harmless edits draw no cause; the longest took {longest:.2f} s")
    return sum(right.values()) == len(edits)


def compare_counters(kfarm: str, folder: Path, edits: Json) -> None:
    run = (kfarm, "run", write_suite(folder / "counted", edits, True), "--json", "--db", folder / "counters.db")
    simulated = by_case(ask(*run, "--on", "sim", "--checks", "memory"))
    measured = by_case(ask(*run, "--on", "gpu", "--counters"))
    print(f"{'edit':20}", *(f"{counter + ': simulator, hardware':>38}" for counter in COUNTERS))
    for name in edits:
        ours, theirs = simulated[name]["counters"] or {}, (measured[name]["counters"] or {}).get("hardware", {})
        print(f"{name:20}", *(f"{side.get(key, float('nan')):19,.0f}" for key in COUNTERS for side in (ours, theirs)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kfarm", default=str(ROOT / "build/kfarm"))
    parser.add_argument("--edits", type=Path, default=Path(__file__).with_suffix(".yaml"))
    parser.add_argument("--on", default="none")
    parser.add_argument("--counters", action="store_true")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    edits = yaml.safe_load(options.edits.read_text())
    edits = {name: edits[name] for name in options.names or edits}
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        is_run = (folder / "edits.db").exists()
        for label in ("old", "new"):
            suite = write_suite(folder / label, edits, label == "new")
            if not is_run:
                run = ("run", suite, "--on", options.on, "--label", label, "--json", "--db", folder / "edits.db")
                ask(options.kfarm, *run)
        if options.counters:
            compare_counters(options.kfarm, folder, {name: edit for name, edit in edits.items() if "kind" in edit})
        return not explain_all(options.kfarm, folder, edits)


if __name__ == "__main__":
    sys.exit(main())
