"""Times kfarm.run beside the command on the suite that it saves, for a small and a large input. Builds are cached."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable

import kfarm
import numpy as np
from kfarm._command import program

SOURCE = "__global__ void first(float *y, const float *x) { y[0] = x[0]; }"


def least_seconds(action: Callable[[], object]) -> float:
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def compare(count: int) -> None:
    args = {"y": np.zeros(1, np.float32), "x": np.ones(count, np.float32)}

    def from_python() -> kfarm.Run:
        return kfarm.run("first", SOURCE, args=args, expect={"y": 1}, grid=1, block=1, backend="vendor", progress=False)

    from_python().save_suite("suite.yaml")
    command = least_seconds(
        lambda: subprocess.run([program(), "run", "suite.yaml", "--json"], capture_output=True, check=True)
    )
    print(f"{4 * count:>11} bytes: the command {command:.3f} s, kfarm.run {least_seconds(from_python):.3f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for count in (1 << 10, 1 << 26):
            compare(count)
