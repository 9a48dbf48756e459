#!/usr/bin/env python3
"""The simulator's speed on the seed kernels: `make all benches && bench/sim_speed.py [REPEATS [OTHER_KFARM]]`.

Each figure is the best of REPEATS runs, and the clock is measured beside them. A run's time is the CPU time of all its
processes, less that of a run whose launch is stopped at once. That still counts the check of the outputs, so the
launch's own wall time stands where it is less. OTHER_KFARM, such as an earlier release, is measured in turn with this
build. Needs a CUDA toolkit; only the gain from a second core needs an idle machine.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
REPEATS = int(sys.argv[1]) if sys.argv[1:] else 1
PROGRAM = str(ROOT / "build/kfarm")
OTHERS = sys.argv[2:3]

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


class Run(NamedTuple):
    cpu_seconds: float
    launch_seconds: float
    instructions: float
    megabytes: float  # of the largest process


def simulate(program: str, suite: str, *options: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "run", str(ROOT / "suites" / suite), "--db", f"{folder}/db", "--json"]
        command += ["--on=sim", "--sizes=gpu", "--backend=vendor", "--no-estimate", *options]
        with open(f"{folder}/out", "w+") as output:
            usage = os.wait4(subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL).pid, 0)[2]
            output.seek(0)
            [result] = json.load(output)["results"]
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Run(cpu_seconds, result["sim_seconds"], result["thread_instructions"], usage.ru_maxrss / 1024)


def best(program: str, case: str, *options: str, repeats: int = REPEATS) -> Run:
    name, size = SIZES[case]
    options = (f"--case={case}", f"--set={name}={size}", *options)
    return min(simulate(program, "seeds/seeds.yaml", *options) for _ in range(repeats))


def measure(program: str, case: str, *checks: str) -> list[Run]:
    """The launch alone, on one core, under each setting of --checks."""
    rest = best(program, case, "--jobs=1", "--timeout=0.001", repeats=REPEATS + 1).cpu_seconds  # one may compile
    runs = [best(program, case, "--jobs=1", f"--checks={which}") for which in checks]
    return [run._replace(cpu_seconds=min(run.cpu_seconds - rest, run.launch_seconds)) for run in runs]


def main() -> None:
    clock = max(native("clock"))
    print(f"The clock runs at {clock / 1e9:.2f} GHz and the load is {os.getloadavg()[0]:.1f}.")
    print("Thread instructions a cycle on one core, and the gain from a second:\n")
    headings = ["memory checks", "all checks", *["other, all"] * len(OTHERS), "two cores", "against C"]
    print(f"{'case':22}" + "".join(f"{heading:>15}" for heading in headings))
    rows = []
    for case, (_, size) in SIZES.items():
        runs = measure(PROGRAM, case, "memory", "all") + [measure(other, case, "all")[0] for other in OTHERS]
        gain = runs[0].launch_seconds / best(PROGRAM, case, "--jobs=2", "--checks=memory").launch_seconds
        rows.append([*(run.instructions / (run.cpu_seconds * clock) for run in runs), gain])
        slowdown = [runs[0].cpu_seconds / min(native(case, size))] if case in IN_PLAIN_C else []
        print(f"{case:22}" + "".join(f"{figure:15.2f}" for figure in rows[-1] + slowdown), flush=True)
    print(f"{'geometric mean':22}" + "".join(f"{statistics.geometric_mean(column):15.2f}" for column in zip(*rows)))

    print("\nThe largest process, with all checks:")
    grid = ("calibrate/calibrate.yaml", "--case=shared_per_ns", "--set=rounds=0", f"--set=words={1 << 17}")
    simulate(PROGRAM, *grid)  # fills the compile cache, so that no compiler counts below
    for blocks in (1 << 10, 1 << 17):
        print(
            f"{simulate(PROGRAM, *grid, f'--set=blocks={blocks}').megabytes:6.0f} MB for {blocks} blocks, same buffers"
        )
    for batch in (40, 160):
        sized = ("seeds/seeds.yaml", "--case=permute4d", f"--set=batch={batch}")
        checked, plain = (simulate(PROGRAM, *sized, f"--checks={which}").megabytes for which in ("all", "memory"))
        print(f"{checked:6.0f} MB for permute4d with a batch of {batch}, against {plain:.0f} MB with memory checks")


if __name__ == "__main__":
    main()
