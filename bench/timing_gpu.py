#!/usr/bin/env python3
"""Can `kfarm tune` tell very short kernels apart? bench/timing_gpu.py [--searches N] [--steps N]... [PROGRAM...]

The kernel is one chain of dependent multiply-adds, so more steps are surely slower. For a kernel of each given length,
a ladder of longer ones is timed, to find the one that takes 3% longer. Those two are then searched N times, with each
as the baseline in turn. So are two of equal length, whose code differs in one constant.
Give an older kfarm as a second PROGRAM to have it measured beside the first. Needs a GPU and a CUDA toolkit.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

GAP = 0.03
LADDER = range(0, 200, 10)
SOURCE = """
extern "C" __global__ void chain(float *out, float x)
{
#pragma unroll
    for (int i = 0; i < STEPS; i++)
        x = fmaf(x, x, 0.125f);
    out[threadIdx.x] = x * 0.0f + TWIN;
}
"""


def kfarm(program: str, command: str, folder: Path, steps: list[int], twins: list[int]) -> Any:
    """With a new database, so that no search learns from an earlier one."""
    out = {"name": "out", "type": "f32", "count": 32, "expect": "TWIN"}
    case = {"name": "chain", "source": "chain.cu", "backend": "vendor", "grid": 1, "block": 32}
    case |= {"params": {"STEPS": steps, "TWIN": twins}, "args": [out, {"type": "f32", "value": 0.25}]}
    (folder / "chain.cu").write_text(SOURCE)
    (folder / "chain.yaml").write_text(json.dumps({"cases": [case]}))
    with tempfile.TemporaryDirectory() as scratch:
        words = [program, command, str(folder / "chain.yaml"), "--on", "gpu", "--db", f"{scratch}/db", "--json"]
        done = subprocess.run(words, capture_output=True, text=True, env={**os.environ, "KFARM_CACHE": str(folder)})
    if done.returncode:
        sys.exit(done.stderr + done.stdout)
    return json.loads(done.stdout)


def find_slower(program: str, folder: Path, steps: int) -> int:
    """From a line through the ladder's times, so that no single time's noise chooses it."""
    ladder = [steps + more for more in LADDER]
    times_us = [result["time_us"] for result in kfarm(program, "run", folder, ladder, [1])["results"]]
    slope, start = statistics.linear_regression(ladder, times_us)
    time_us = start + slope * steps
    slower = steps + round(GAP * time_us / slope)
    print(f"\n{steps} steps take {time_us:.3f} us, and {slower} steps {GAP:.0%} more. The ladder: {times_us}")
    return slower


def spread(found: Any) -> float:
    times_us: list[float] = [finalist["time_us"] for finalist in found["finalists"]]
    return max(times_us) / min(times_us) - 1


def compare(program: str, folder: Path, steps: int, slower: int, searches: int) -> None:
    start = time.monotonic()
    right, proven, different, gaps, false_gaps = 0, 0, 0, [], []
    for turn in range(searches):
        order = 1 if turn % 2 else -1
        found = kfarm(program, "tune", folder, [steps, slower][::order], [1])
        right += found["best"]["params"]["STEPS"] == steps
        proven += order < 0 and found["best"]["params"]["STEPS"] == steps and not found["speedup"]["within_noise"]
        gaps.append(spread(found))
        found = kfarm(program, "tune", folder, [steps], [1, 2][::order])
        different += not found["speedup"]["within_noise"]
        false_gaps.append(spread(found))
    print(
        f"{program}\n  unequal: ranked rightly in {right} of {searches},"
        f" measured {min(gaps):.2%} to {max(gaps):.2%} apart;"
        f" the gain was beyond noise in {proven} of the {(searches + 1) // 2} with the slower as baseline\n"
        f"  equal: called different in {different} of {searches}, measured at most {max(false_gaps):.2%} apart\n"
        f"  {(time.monotonic() - start) / searches / 2:.2f} s for a search",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=20)
    parser.add_argument("--steps", type=int, action="append", help="40 is little more than an empty launch")
    parser.add_argument("programs", nargs="*", default=[str(Path(__file__).resolve().parents[1] / "build/kfarm")])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for steps in options.steps or [40]:
            slower = find_slower(options.programs[0], Path(folder), steps)
            for program in options.programs:
                compare(program, Path(folder), steps, slower, options.searches)


if __name__ == "__main__":
    main()
