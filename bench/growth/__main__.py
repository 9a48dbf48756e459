"""Times the commands, the Python package and the HTTP API, on a small input and on ones 10 and 100 times as large.

Usage: python3 bench/growth KFARM [GLOB...]     The globs choose jobs by name. It needs GNU time and NumPy, and no GPU.

Each measurement starts in an empty folder with an empty cache. "Growth" is the processor time of the largest input over
that of the middle one: 10 is in step with the input, and 100 is its square.
"""

import os
import sys
import tempfile
from contextlib import chdir
from fnmatch import fnmatch
from pathlib import Path
from unittest.mock import patch

from jobs import JOBS, ROOT, Job
from meter import Cost, FailedError

SCALES = (1, 10, 100)
TICK = 0.01  # GNU time's


def measure(job: Job, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ, KFARM_CACHE=f"{folder}/cache"):
        return job.measure(size)


def row(job: Job) -> str:
    costs = [measure(job, job.smallest * scale) for scale in SCALES[: len(SCALES) if job.unit else 1]]
    seconds = "".join(f"{cost.seconds:8.3f}" for cost in costs)
    megabytes = "".join(f"{cost.megabytes:6.0f}" for cost in costs)
    growth = f"{costs[2].processor_seconds / max(costs[1].processor_seconds, TICK):8.1f}" if job.unit else ""
    return f"{seconds:24}{costs[-1].processor_seconds:11.2f}{megabytes:18}{growth}"


def main(kfarm: str, *globs: str) -> None:
    os.environ.update(KFARM_PROGRAM=str(Path(kfarm).resolve()), PYTHONPATH=str(ROOT / "python"))
    print(f"{'job':28}{'smallest input':18}{'seconds':>24}{'processor':>11}{'peak MB':>18}{'growth':>8}")
    for job in JOBS:
        if any(fnmatch(job.name, glob) for glob in globs or ["*"]):
            try:
                figures = row(job)
            except FailedError as error:
                figures = f"  not measured: {error}"
            print(f"{job.name:28}{f'{job.smallest} {job.unit}' if job.unit else '':18}{figures}", flush=True)


main(*sys.argv[1:])
