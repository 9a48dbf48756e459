"""Tunes each program of programs.cu with one command, and times it with and without its plan.

It needs an H100 and nvcc. Usage: programs_gpu.py KFARM [OPTION OF kfarm tune...]
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NAMES = ["solver", "hashes", "training", "images", "particles", "paths", "clusters", "walks"]
REPEATS = 3


def measure(command: list[str]) -> tuple[str, float]:
    """What it prints, and the median of the figure that it gives on standard error."""
    runs = [subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(REPEATS)]
    figures = [
        line.split()[1] for run in runs for line in run.stderr.splitlines() if line.startswith(("gpu_", "launch_"))
    ]
    return runs[0].stdout, statistics.median(map(float, figures))


def main(kfarm: str, options: list[str], folder: str) -> None:
    program = f"{folder}/programs"
    subprocess.run(["nvcc", "-arch=sm_90", Path(__file__).with_name("programs.cu"), "-o", program], check=True)
    gains = []
    for name in [*NAMES, "graphs", "launches"]:
        start = time.monotonic()
        subprocess.run(
            [kfarm, "tune", "-o", f"{folder}/{name}", *options, "--", program, name], capture_output=True, check=True
        )
        seconds = time.monotonic() - start
        printed, before = measure([program, name])
        printed_after, after = measure([kfarm, "exec", f"{folder}/{name}/plan", "--", program, name])
        gains += [before / after] * (name in NAMES)
        unit, same = "ns a launch" if name == "launches" else "ms", "same" if printed == printed_after else "DIFFERENT"
        print(
            f"{name:10} {before:9.3f} -> {after:9.3f} {unit}, {before / after:.2f}x, {same}; tuned in {seconds:.0f} s"
        )
    print(f"geometric mean of the first eight: {statistics.geometric_mean(gains):.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2:], scratch)
