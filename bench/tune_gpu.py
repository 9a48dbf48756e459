#!/usr/bin/env python3
"""Measures `kfarm tune` on a GPU: bench/tune_gpu.py [throughput] [flags]

throughput: variants a second over two whole spaces, from an empty compile cache, beside Kernel Tuner.
flags: what `--flags auto --budget 60` finds for each seed kernel, beside the best of a sweep of the vendor's flags.
Needs PyYAML and, for throughput, kernel_tuner and cuda-python. $KFARM names the program.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np  # type: ignore[import-not-found,unused-ignore]
import yaml  # type: ignore[import-untyped,import-not-found,unused-ignore]

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("KFARM", str(ROOT / "build/kfarm"))


def kfarm(*args: object) -> tuple[Any, float]:
    """The JSON and the seconds of the whole command, with a new database and cache."""
    with tempfile.TemporaryDirectory() as folder:
        command = [PROGRAM, *map(str, args), "--on", "gpu", "--db", f"{folder}/db", "--json"]
        start = time.monotonic()
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "KFARM_CACHE": folder})
        if not done.stdout:
            sys.exit(done.stderr)
        return json.loads(done.stdout), time.monotonic() - start


def peer_problem(name: str, sizes: dict[str, int]) -> tuple[list[Any], dict[str, Any], dict[str, Any]]:
    """The suite's launch in Kernel Tuner's terms: the arguments, further params, and options."""
    n = sizes["n"]
    out = np.zeros(n * n, np.float32)
    if name == "transpose":
        options = {"block_size_names": ["TILE", "ROWS"], "grid_div_x": ["TILE"], "grid_div_y": ["TILE"]}
        return [out, np.random.rand(n * n).astype(np.float32), np.int32(n)], {}, options
    inputs = [np.random.rand(n * sizes["k"]).astype(np.float32) for _ in range(2)]
    options = {"grid_div_x": ["BN"], "grid_div_y": ["BM"], "restrictions": ["block_size_x * TM * TN == BM * BN"]}
    return [out, *inputs, np.int32(n), np.int32(sizes["k"])], {"block_size_x": [64, 128, 256, 512]}, options


def kernel_tuner_search(suite: Path) -> tuple[list[dict[str, Any]], float]:
    """With no check of the outputs. Its import and the making of its arguments are not timed."""
    import kernel_tuner  # type: ignore[import-not-found,import-untyped,unused-ignore]

    case = yaml.safe_load(suite.read_text())["cases"][0]
    sizes = {name: size["gpu"] for name, size in case["sizes"].items()}
    args, params, options = peer_problem(case["name"], sizes)
    options["restrictions"] = case["constraints"] + options.get("restrictions", [])
    source = (suite.parent / case["source"]).read_text()
    start = time.monotonic()
    results, _ = kernel_tuner.tune_kernel(
        case["name"], source, (sizes["n"],) * 2, args, case["params"] | params, lang="nvcuda", quiet=True, **options
    )
    return results, time.monotonic() - start


def throughput() -> None:
    print("suite      variants  kfarm /s  Kernel Tuner /s  ratio  winner us  its winner us")
    for name in ("transpose", "sgemm"):
        suite = ROOT / f"suites/timing/{name}.yaml"
        ours, seconds = kfarm("tune", suite, "--strategy", "exhaustive")
        theirs, their_seconds = kernel_tuner_search(suite)
        best = min((result for result in theirs if isinstance(result.get("time"), float)), key=lambda r: r["time"])
        pins = [f"--set={param}={best[param]}" for param in ours["best"]["params"]]
        their_winner_us = kfarm("run", suite, *pins)[0]["results"][0]["time_us"]
        rate, their_rate = ours["evaluations"] / seconds, len(theirs) / their_seconds
        print(
            f"{name:10}{ours['evaluations']:9}{rate:10.1f}{their_rate:17.1f}{rate / their_rate:7.1f}"
            f"{ours['finalists'][0]['time_us']:11.1f}{their_winner_us:15.1f}",
            flush=True,
        )


def flags() -> None:
    sweep = kfarm("run", ROOT / "suites/seeds/vendor-sweep.yaml")[0]["results"]
    print("case                  best vendor us  tuned us  ratio  seconds  winner")
    for case in dict.fromkeys(result["case"] for result in sweep):
        vendor_us = min(r["time_us"] for r in sweep if r["case"] == case and r["status"] in ("pass", "unchecked"))
        found, seconds = kfarm("tune", ROOT / "suites/seeds/seeds.yaml", "--case", case, "--flags=auto", "--budget=60")
        tuned_us, best = found["finalists"][0]["time_us"], found["best"]
        print(
            f"{case:22}{vendor_us:14.1f}{tuned_us:10.1f}{vendor_us / tuned_us:7.3f}{seconds:9.1f}"
            f"  {best['backend']} {best['flags']}",
            flush=True,
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["throughput", "flags"]:
        {"throughput": throughput, "flags": flags}[part]()
