"""The simulator's time for a 512-cubed product of halves, on one core. Usage: speed.py KFARM"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).resolve().parents[2] / "tests/sim/hopper"
N, REPEATS = 512, 5


def make_cases() -> list[dict[str, Any]]:
    """Each sum is of 512 products of 0.5 and 0.25."""
    a, b = (
        {"name": name, "type": "f16", "count": N * N, "fill": f"constant({x})"} for name, x in (("a", 0.5), ("b", 0.25))
    )
    c, n = {"name": "c", "type": "f32", "count": N * N, "expect": N / 8}, {"name": "n", "type": "i32", "value": N}
    tiles = {"tensor_map": {"dims": [N, N], "box": [64, 64], "swizzle": 128}}
    return [
        {"name": "wgmma_gemm", "block": 128, "args": [c, a, b, n, {"name": "one", "type": "f32", "value": 1}]},
        {"name": "tma_gemm", "block": 160, "shared_bytes": 3 * 16384 + 1024, "args": [c, a | tiles, b | tiles, n]},
    ]


def seconds(kfarm: str, suite: Path, case: str, checks: str) -> float:
    options = ["--on=sim", "--jobs=1", "--backend=vendor", "--no-estimate", f"--case={case}", f"--checks={checks}"]
    command = [kfarm, "run", str(suite), "--db", str(suite.with_suffix(".db")), "--json", *options]
    [result] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["results"]
    return float(result["sim_seconds"])


def main(kfarm: str, suite: Path) -> None:
    cases = [{**case, "source": f"{case['name']}.cu", "grid": [N // 64] * 2} for case in make_cases()]
    for source in KERNELS.glob("*.cu*"):
        (suite.parent / source.name).write_bytes(source.read_bytes())
    suite.write_text(json.dumps({"cases": cases}))
    print(f"The launch's wall time, best of {REPEATS}, at a load of {os.getloadavg()[0]:.1f}:")
    for case in cases:
        best = [
            min(seconds(kfarm, suite, case["name"], checks) for _ in range(REPEATS)) for checks in ("all", "memory")
        ]
        print(f"{case['name']:12} {best[0]:.2f} s with all checkers, {best[1]:.2f} s with bounds checks alone")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch) / "suite.yaml")
