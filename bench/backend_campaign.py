#!/usr/bin/env python3
"""Compares the embedded backend with the vendor's on many kernels, through `kfarm run`, with default flags.

    bench/backend_campaign.py random 2000 --on gpu     the random kernels of tests/compiler/random
    bench/backend_campaign.py mutants 5000             mutants of the kernels of suites/ and of CUB

With `--toolchain clang` the backend has no ptxas to ask, which makes a campaign on the simulator much quicker.

A mutant counts only if the simulator's checkers find it clean; more are made until the count is reached. Options that
are not listed here go to `kfarm run`. The exit status is 1 on a mismatch, and --keep then has the suites to repeat it.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped,import-not-found,unused-ignore]
from ptx_mutations import move_arrays, mutate, places

Record = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
PARENT_SUITES = ["suites/seeds/seeds.yaml", "suites/passes/*.yaml", "suites/examples/*.yaml", "bench/mutants/cub.yaml"]
SCHEMA = json.loads((ROOT / "configs/schemas/suite.json").read_text())
PASSES = list(SCHEMA["$defs"]["case"]["properties"]["passes"]["properties"])
BATCH = 500


@dataclass
class Campaign:
    kfarm: str
    folder: Path
    options: list[str]
    compared: int = 0
    mismatches: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    applied: Counter[str] = field(default_factory=Counter)

    def call(self, *arguments: object) -> str:
        done = subprocess.run([self.kfarm, *map(str, arguments)], capture_output=True, text=True)
        if not done.stdout:
            sys.exit(done.stderr)
        return done.stdout

    def run(self, suite: Path, *options: str) -> list[Record]:
        output = self.call("run", suite, "--json", "--no-estimate", "--db", suite.with_suffix(".db"), *options)
        results: list[Record] = json.loads(output)["results"]
        return results

    def depends_on_addresses(self, suite: Path, original: Record) -> bool:
        """No checker minds that, but a compiler may put an array anywhere."""
        case = next(case for case in yaml.safe_load(suite.read_text())["cases"] if case["name"] == original["case"])
        source, moved = suite.with_name(case["source"]), suite.with_name(f"{case['name']}_moved.yaml")
        moved.with_suffix(".ptx").write_text(move_arrays(source.read_text(), case["entry"]))
        moved.write_text(
            yaml.safe_dump({"cases": [case | {"source": moved.with_suffix(".ptx").name}]}, sort_keys=False)
        )
        [result] = self.run(moved, *self.options, "--backend=vendor")
        return bool(result["fault"] or (result["digest"] and result["digest"] != original["digest"]))

    def compare(self, suite: Path, may_drop: bool) -> None:
        results = self.run(suite, *self.options)
        originals = {result["case"]: result for result in results if result["backend"] == "vendor"}
        for result in (result for result in results if result["backend"] == "embedded"):
            original = originals[result["case"]]
            is_clean = original["status"] in ("pass", "unchecked") and result["status"] != "unchecked"
            if may_drop and not is_clean:
                self.dropped[original["fault"]["kind"] if original["fault"] else original["status"]] += 1
                continue
            if may_drop and result["status"] != "pass" and self.depends_on_addresses(suite, original):
                self.dropped["depends on addresses"] += 1
                continue
            self.compared += 1
            remarks = "\n".join(result["remarks"] or [])
            self.applied.update(set(re.findall(r"[a-z-]+: applied|cannot tell [a-z ]+ (?:fuses|folds)", remarks)))
            if result["status"] != "pass" or "internal error" in remarks:
                self.mismatches += 1
                print(f"{suite} {result['case']}: {result['status']}: {result['message'] or remarks}")
        print(f"{self.compared} compared, {self.mismatches} mismatches", flush=True)


def random_kernels(campaign: Campaign, args: argparse.Namespace) -> None:
    for first in range(args.first, args.first + args.count, BATCH):
        folder = campaign.folder / f"from{first}"
        folder.mkdir()
        count = min(BATCH, args.first + args.count - first)
        subprocess.run([args.generator, "--suite", str(count), str(first)], cwd=folder, check=True)
        for source in folder.glob("*.ptx"):
            source.write_text(source.read_text().replace(".version 8.0", f".version {args.ptx_version}"))
        campaign.compare(folder / "random.yaml", may_drop=False)


@dataclass
class Parent:
    case: Record
    ptx: str
    places: list[int]


def unjudged(value: Any, folder: Path) -> Any:
    """Arguments or globals whose outputs are compared with the baseline's, bit for bit, and whose files are found."""
    if isinstance(value, list):
        return [unjudged(item, folder) for item in value]
    if not isinstance(value, dict):
        return str(folder / value) if str(value).endswith(".npy") else value
    kept = {key: unjudged(item, folder) for key, item in value.items() if key not in ("expect", "tolerance")}
    return kept | ({"output": True} if "expect" in value else {})


def parent_of(campaign: Campaign, suite: Path, case: Record, result: Record) -> Parent:
    """The case's baseline, with at most two blocks along each axis."""
    settings = [f"--set={name}={value}" for name, value in result["params"].items()]
    off = [f"--pass={name}=off" for name in PASSES]
    ptx = campaign.call("compile", suite, "--case", case["name"], *settings, *off)
    kept = {key: case[key] for key in ("sizes", "shared_bytes", "args", "globals", "cooperative") if key in case}
    launch = {"grid": [min(size, 2) for size in result["grid"]], "block": result["block"], "vars": result["params"]}
    case = unjudged(kept, suite.parent) | launch | {"name": case["name"], "entry": result["symbol"]}
    return Parent(case, ptx, places(ptx, result["symbol"]))


def find_parents(campaign: Campaign) -> list[Parent]:
    parents = []
    for suite in sorted(path for pattern in PARENT_SUITES for path in ROOT.glob(pattern)):
        text = yaml.safe_load(suite.read_text())
        output = campaign.call(
            "run",
            suite,
            "--json",
            "--on=none",
            "--sizes=sim",
            "--backend=vendor",
            "--db",
            campaign.folder / "parents.db",
        )
        firsts = {result["case"]: result for result in reversed(json.loads(output)["results"])}
        for own in text["cases"]:
            case = text.get("defaults", {}) | own
            if not case.keys() & {"launches", "variants"}:
                parents.append(parent_of(campaign, suite, case, firsts[case["name"]]))
    return parents


def write_mutant(folder: Path, parents: list[Parent], seed: int) -> Record:
    rng = random.Random(seed)
    parent = rng.choice(parents)
    name = f"{parent.case['name']}_{seed}"
    (folder / f"{name}.ptx").write_text(mutate(rng, parent.ptx, parent.places))
    passes = {each: rng.choice(["on", "on", "off"]) for each in PASSES} if rng.random() < 0.5 else {}
    return parent.case | {"name": name, "source": f"{name}.ptx", "passes": passes}


def mutants(campaign: Campaign, args: argparse.Namespace) -> None:
    saved, seed = args.parents or campaign.folder / "parents.json", args.first
    if not saved.exists():
        saved.write_text(json.dumps([asdict(parent) for parent in find_parents(campaign)]))
    parents = [Parent(**parent) for parent in json.loads(saved.read_text())]
    print(f"{len(parents)} kernels to mutate", flush=True)
    while campaign.compared < args.count:
        folder, count = campaign.folder / f"from{seed}", min(BATCH, 2 * (args.count - campaign.compared))
        folder.mkdir()
        cases = [write_mutant(folder, parents, each) for each in range(seed, seed + count)]
        (folder / "mutants.yaml").write_text(yaml.safe_dump({"cases": cases}, sort_keys=False))
        campaign.compare(folder / "mutants.yaml", may_drop=True)
        seed += count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", choices=["random", "mutants"])
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--on", choices=["sim", "gpu"], default="sim")
    parser.add_argument("--kfarm", default=str(ROOT / "build/kfarm"))
    parser.add_argument("--generator", default=str(ROOT / "build/bench/backend_random"))
    parser.add_argument(
        "--ptx-version", default="8.0", help="of random kernels; from 9.0 on, ptxas can spill to shared memory"
    )
    parser.add_argument("--keep", type=Path, help="a new folder for the suites")
    parser.add_argument(
        "--parents", type=Path, help="a file that keeps the kernels to mutate, so that they are built once"
    )
    args, options = parser.parse_known_args()
    if args.source == "mutants" and args.on == "gpu":
        parser.error("a mutant may hang or fault, so mutants run on the simulator only")
    with tempfile.TemporaryDirectory() as temporary:
        campaign = Campaign(args.kfarm, args.keep or Path(temporary), ["--on", args.on, *options])
        campaign.folder.mkdir(exist_ok=True)
        (mutants if args.source == "mutants" else random_kernels)(campaign, args)
    for title, counts in (("dropped", campaign.dropped), ("remarks", campaign.applied)):
        for name, count in counts.most_common():
            print(f"{title}  {count:6}  {name}")
    return campaign.mismatches > 0


if __name__ == "__main__":
    sys.exit(main())
