"""Whether the simulator gives an H100's bits, on both backends. It needs that GPU.

bits.py KFARM forms|triton        compares the digests of outputs; `triton` needs pip's Triton
bits.py KFARM cutlass [FOLDER]    captures CUTLASS's programs, and replays them; it needs pip's nvidia-cutlass and nvcc

FOLDER keeps the programs, which take some minutes to build, and their captures.
"""

import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SMALL = ["--m=256", "--n=256", "--k=256", "--iterations=0"]

# The source of each program, within CUTLASS or here, and its arguments.
PROGRAMS = {
    "gemm": (str(HERE / "cutlass_gemm.cu"), []),
    "conv": (str(HERE / "cutlass_conv.cu"), []),
    "tf32": ("examples/48_hopper_warp_specialized_gemm/48_hopper_warp_specialized_gemm.cu", SMALL),
    "fp8": ("examples/54_hopper_fp8_warp_specialized_gemm/54_hopper_fp8_warp_specialized_gemm.cu", SMALL),
    "grouped": ("examples/57_hopper_grouped_gemm/57_hopper_grouped_gemm.cu", [*SMALL, "--groups=3"]),
    "sparse": ("examples/62_hopper_sparse_gemm/62_hopper_sparse_gemm.cu", [*SMALL, "--warmup=0"]),
}


def run(kfarm: str, suite: Path, on: str, *options: str) -> list[dict[str, Any]]:
    command = [kfarm, "run", str(suite), "--on", on, "--db", str(suite.with_suffix(".db")), "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    results: list[dict[str, Any]] = json.loads(done.stdout or sys.exit(done.stderr))["results"]
    return results


def compare_digests(kfarm: str, folder: Path, cases: list[dict[str, Any]], *options: str) -> bool:
    """A kernel with approximate instructions has `approx` in its name, and may differ between the devices."""
    suite = folder / "suite.yaml"
    suite.write_text(json.dumps({"cases": cases}))
    digests: dict[str, list[str]] = {case["name"]: [] for case in cases}
    for on in ("gpu", "sim"):
        for result in run(kfarm, suite, on, "--no-estimate", *options):
            is_run = result["status"] in ("pass", "unchecked") and result["digest"]
            digests[result["case"]].append(result["digest"] if is_run else f"{on}: {result['message']}")
    for name, seen in digests.items():
        print(f"{name:24}", f"the same in {len(seen)} runs" if len(set(seen)) == 1 else f"DIFFERENT: {seen}")
    return all(len(set(seen)) == 1 or "approx" in name for name, seen in digests.items())


def build(name: str, folder: Path) -> None:
    package = importlib.util.find_spec("cutlass_library") or sys.exit("pip install nvidia-cutlass")
    root = Path(package.origin or "").parent / "source"
    source = root / PROGRAMS[name][0]
    includes = [f"-I{root / part}" for part in ("include", "tools/util/include", "examples/common", source.parent)]
    flags = [
        "-std=c++17",
        "-DNDEBUG",
        "--expt-relaxed-constexpr",
        "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]",
    ]
    subprocess.run(["nvcc", *flags, *includes, source, "-lcuda", "-o", folder / name], check=True)


def replay(kfarm: str, name: str, folder: Path) -> bool:
    """A captured case expects the bytes that the GPU left."""
    if not (folder / name).exists():
        build(name, folder)
    captured = folder / f"{name}.capture"
    command = [kfarm, "capture", "-o", str(captured), "--kernel", "*device_kernel*", "--", str(folder / name)]
    done = subprocess.run([*command, *PROGRAMS[name][1]], capture_output=True, text=True)
    if done.returncode or not (captured / "suite.yaml").exists():
        print(name, "was not captured:", done.stdout, done.stderr, flush=True)
        return False
    # A grouped product leaves tensor maps in its workspace, with a shared address in their unused fields.
    suite, portable = captured / "suite.yaml", captured / "portable.yaml"
    portable.write_text(re.sub(r"expect: [^,]*, (.*relocate: true)", r"\1", suite.read_text()))
    results = run(kfarm, suite, "gpu") + run(kfarm, portable, "sim", "--no-estimate")
    for r in results:
        print(
            f"{name:8} {r['entry']:40} {r['device']:24} {r['backend']:9} {r['status']}", r["message"] or "", flush=True
        )
    return bool(results) and all(r["status"] == "pass" for r in results)


def main(kfarm: str, which: str, folder: Path) -> bool:
    if which == "cutlass":
        with ThreadPoolExecutor() as pool:
            return all(list(pool.map(lambda name: replay(kfarm, name, folder), PROGRAMS)))
    if which == "triton":
        cases = importlib.import_module("triton_cases").make_cases(folder)
        return compare_digests(kfarm, folder, cases, "--set=specialize=on", "--set=sink-constants=on")
    sys.path.append(str(HERE.parents[1] / "tests/e2e"))
    cases = importlib.import_module("hopper_cases").product_cases(folder, exact=False)
    return compare_digests(kfarm, folder, cases, "--backend=vendor")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(sys.argv[1], sys.argv[2], Path([*sys.argv, scratch][3]).resolve()))
