#!/usr/bin/env python3
"""The simulator's speed on the seed kernels: `make all benches && bench/sim_speed.py [REPEATS]`.

Each figure is the best of REPEATS runs, and the clock is measured beside them. Needs a CUDA toolkit and two idle cores.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REPEATS = int(sys.argv[1]) if sys.argv[1:] else 1

# One size of each case, cut down from the GPU's to take about a second.
SIZES = {
    "dead_shared_resample": ("height", 1024),
    "private_shared_splat": ("nprobes", 32768),
    "overlay_lookup3": ("n", 196608),
    "overlay_cascade": ("segments", 8192),
    "sortnet_table": ("columns", 393216),
    "dyn_hist16": ("columns", 1048576),
    "dyn_hist64": ("columns", 1048576),
    "spill_wide": ("channels", 524288),
    "spill_cold": ("n", 131072),
    "horner_iter": ("n", 131072),
    "stencil3d": ("nz", 128),
    "conv2d": ("height", 1024),
    "permute4d": ("batch", 160),
    "rowdot": ("rows", 2097152),
}
IN_PLAIN_C = ("conv2d", "rowdot", "dyn_hist16")


def native(*args: object) -> list[float]:
    command = [str(ROOT / "build/bench/sim_native"), *map(str, args)]
    return [float(subprocess.check_output(command)) for _ in range(max(REPEATS, 3))]


def simulate(suite: str, *options: str) -> tuple[float, float, float]:
    """Thread instructions, the seconds that they took, and the megabytes of the largest process."""
    with tempfile.TemporaryDirectory() as folder:
        command = [str(ROOT / "build/kfarm"), "run", str(ROOT / "suites" / suite), "--db", f"{folder}/db", "--json"]
        command += ["--on=sim", "--sizes=gpu", "--backend=vendor", "--no-estimate", *options]
        with open(f"{folder}/out", "w+") as output:
            usage = os.wait4(subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL).pid, 0)[2]
            output.seek(0)
            [result] = json.load(output)["results"]
    return result["thread_instructions"], result["sim_seconds"], usage.ru_maxrss / 1024


def best(case: str, checks: str, cores: int) -> tuple[float, float, float]:
    name, size = SIZES[case]
    options = (f"--case={case}", f"--set={name}={size}", f"--checks={checks}", f"--jobs={cores}")
    return min(simulate("seeds/seeds.yaml", *options) for _ in range(REPEATS))


def main() -> None:
    clock = max(native("clock"))
    print(f"The clock runs at {clock / 1e9:.2f} GHz and the load is {os.getloadavg()[0]:.1f}.")
    print("Thread instructions a cycle on one core, and the gain from a second:\n")
    print("case                  seconds  memory checks  all checks  two cores  against C")
    rows = []
    for case, (_, size) in SIZES.items():
        instructions, seconds, _ = best(case, "memory", 1)
        cycles = (seconds * clock, best(case, "all", 1)[1] * clock)
        rows.append((instructions / cycles[0], instructions / cycles[1], seconds / best(case, "memory", 2)[1]))
        slowdown = f"{seconds / min(native(case, size)):10.1f}x" if case in IN_PLAIN_C else ""
        print(
            f"{case:22}{seconds:7.2f}{rows[-1][0]:15.2f}{rows[-1][1]:12.2f}{rows[-1][2]:10.2f}x{slowdown}", flush=True
        )
    means = [statistics.geometric_mean(column) for column in zip(*rows)]
    print(f"{'geometric mean':29}{means[0]:15.2f}{means[1]:12.2f}{means[2]:10.2f}x\n")

    grid = ("calibrate/calibrate.yaml", "--case=shared_per_ns", "--set=rounds=0", f"--set=words={1 << 17}")
    simulate(*grid)  # fills the compile cache, so that no compiler counts below
    for blocks in (1 << 10, 1 << 17):
        megabytes = simulate(*grid, f"--set=blocks={blocks}")[2]
        print(f"{blocks} blocks on the same buffers: the largest process has {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
