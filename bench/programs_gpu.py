"""Tunes each program of programs.cu with one command, and times it with and without its plan, in turns.

It needs an H100 to itself. Usage: programs_gpu.py KFARM [--program BUILT] [--only NAME,...] [OPTION OF kfarm tune...]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NAMES = "solver,hashes,training,images,particles,paths,clusters,prices"


def build(folder: str) -> str:
    program = f"{folder}/programs"
    subprocess.run(["nvcc", "-arch=sm_90", Path(__file__).with_name("programs.cu"), "-o", program], check=True)
    return program


def measure(command: list[str]) -> tuple[str, float]:
    """What it prints, and the milliseconds that it reports."""
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    (line,) = (line for line in done.stderr.splitlines() if line.startswith(("gpu_ms ", "wall_ms ")))
    return done.stdout, float(line.split()[1])


def gain_of(kfarm: str, program: list[str], folder: str, options: list[str], pairs: int) -> float:
    start = time.monotonic()
    subprocess.run([kfarm, "tune", "-o", folder, *options, "--", *program], stdout=sys.stderr, check=True)
    seconds = time.monotonic() - start
    runs = [(measure(program), measure([kfarm, "exec", f"{folder}/plan", "--", *program])) for _ in range(pairs)]
    before, after = (statistics.median(ms for _, ms in side) for side in zip(*runs, strict=True))
    same = "same" if len({printed for pair in runs for printed, _ in pair}) == 1 else "DIFFERENT"
    print(
        f"{program[1]:10} {before:8.2f} -> {after:8.2f} ms, {before / after:.2f}x, {same}; tuned in {seconds:.0f} s",
        flush=True,
    )
    return float(before / after)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kfarm")
    parser.add_argument("--program", help="programs.cu, if it is built already")
    parser.add_argument("--only", default=NAMES)
    parser.add_argument("--pairs", type=int, default=3)
    given, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        program = given.program or build(folder)
        gains = [
            gain_of(given.kfarm, [program, name], f"{folder}/{name}", options, given.pairs)
            for name in given.only.split(",")
        ]
    print(f"geometric mean: {statistics.geometric_mean(gains):.2f}x")


if __name__ == "__main__":
    main()
