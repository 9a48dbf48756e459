"""What `kfarm exec` and `kfarm capture` add to the host's time for a launch.

Whole runs differ from each other by more than that. So one process makes bursts of launches in pairs, one straight to
the driver and one through kfarm's library, and the figure is the median difference within a pair. The winner has guards
of values, alignment and distinct buffers. Over a driver that does nothing, this is the library's own cost.

Usage: launch_cost.py KFARM [BUILT programs.cu]
With KFARM_TEST_DRIVER=real it uses the GPU, and also times a program of a million launches.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import programs_gpu

os.environ["KFARM"] = KFARM = str(Path(sys.argv[1]).resolve())
sys.path.insert(0, str(Path(__file__).parents[1] / "tests/e2e"))

import programs  # noqa: E402

PAIRS_OF_RUNS = 3


def run(*words: str | Path) -> str:
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def report(name: str, *command: str | Path) -> None:
    pairs = [[float(word) for word in line.split()] for line in run(*command).splitlines()[:-1]]
    low, middle, high = statistics.quantiles(wrapped - straight for straight, wrapped in pairs)
    straight = statistics.median(straight for straight, _ in pairs)
    print(f"{name:8} adds {middle:4.0f} ns to {straight:.0f} (quartiles {low:.0f} and {high:.0f})", flush=True)


def time_bursts(folder: Path) -> None:
    stand_in, plan, counts = programs.build(folder), folder / "plan", folder / "report.json"
    run(KFARM, "capture", "-o", folder / "steps", "--on", "sim", *programs.words(stand_in, "steps"))
    suite = folder / "steps/suite.yaml"
    suite.write_text(suite.read_text().replace("    grid:", "    passes: {specialize: on}\n    grid:"))
    run(KFARM, "tune", suite, "--on", "sim", "--budget", "4", "--db", folder / "db", "--export", plan)
    os.environ["STAND_IN_IDLE"] = "1"
    program = programs.words(stand_in, "cost")
    report("nothing", *program[1:])
    report("exec", KFARM, "exec", plan, "--report", counts, *program)
    print(counts.read_text(), end="")
    report("capture", KFARM, "capture", "-o", folder / "cost", "--on", "sim", *program)


def time_million(folder: Path) -> None:
    program = [sys.argv[2] if sys.argv[2:] else programs_gpu.build(str(folder)), "launches"]
    captured = [KFARM, "capture", "-o", str(folder / "million"), "--", *program]
    for _ in range(PAIRS_OF_RUNS):
        before, after = programs_gpu.measure(program)[1], programs_gpu.measure(captured)[1]
        print(
            f"a million launches: {before:.0f} ms, and {after:.0f} under capture ({after / before - 1:+.1%})",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_bursts(Path(scratch))
        if programs.IS_REAL:
            time_million(Path(scratch))
