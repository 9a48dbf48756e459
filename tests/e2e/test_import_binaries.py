"""kfarm import, on a real CMake build, against cuobjdump."""

import re
import shutil
import subprocess

import pytest
from harness import PTXAS, ROOT, needs_cuda, require

pytestmark = needs_cuda
FIGURES = ("registers", "stack_bytes", "shared_bytes")
KERNELS = {
    "fields/step.cu:advance",
    "fields/step.cu:apply<Damp>",
    "particles/step.cu:advance",
    "main.cu:drive",
    "main.cu:count",
    "filters.cu:smooth",
}


def configure(checkout, *options):
    shutil.copytree(ROOT / "suites/cmake-project", checkout, dirs_exist_ok=True)
    nvcc = shutil.which("nvcc", path=PTXAS.removesuffix("ptxas"))
    command = ["cmake", "-B", "build", f"-DCMAKE_CUDA_COMPILER={nvcc}", "-DCMAKE_CUDA_COMPILER_WORKS=1", *options]
    subprocess.run(command, cwd=checkout, check=True, capture_output=True)


def build(checkout, *options):
    configure(checkout, *options)
    with open(checkout / "build.log", "w") as log:
        subprocess.run(["cmake", "--build", "build", "-j1"], cwd=checkout, check=True, stdout=log, stderr=log)
    return checkout / "build"


def cuobjdump(*binaries):
    """{(symbol, arch): figures}, with shared memory as ptxas counts it: without the system's part from sm_90 on."""
    found = {}
    for binary in binaries:
        for part in subprocess.check_output(["cuobjdump", "-res-usage", binary], text=True).split("arch = ")[1:]:
            arch = part.split()[0]
            pattern = r"Function (\S+):\s+REG:(\d+) STACK:(\w+) SHARED:(\d+) LOCAL:\d+.* CONSTANT\[0\]"
            for symbol, registers, stack, shared in re.findall(pattern, part):
                own = max(int(shared) - (1024 if arch == "sm_90" else 0), 0)
                found[symbol, arch] = (int(registers), None if stack == "UNKNOWN" else int(stack), own)
    return found


def figures(results, *key):
    return {tuple(result[k] for k in key): tuple(result[f] for f in FIGURES) for result in results}


def test_a_cmake_build(kfarm):
    """One test, since the two builds are most of its time."""
    require(shutil.which("cmake") and shutil.which("cuobjdump"), "cmake and cuobjdump")
    here = build(kfarm.folder / "ann/plasma")
    there = build(kfarm.folder / "ci/builds/4711/source", "-DCMAKE_CUDA_FLAGS=-lineinfo -Xfatbin=-compress-mode=speed")

    def imported(*paths):
        return kfarm.json("import", *paths)["results"]

    truth = cuobjdump(here / "plasma", here / "libfilters.so")
    first, second = imported(here), imported(there)
    assert sorted((r["case"], r["arch"]) for r in first) == [
        (k, a) for k in sorted(KERNELS) for a in ("sm_80", "sm_90")
    ]
    assert figures(first, "symbol", "arch") == truth
    assert figures(first, "series") == figures(second, "series")
    assert {r["symbol"] for r in first} != {r["symbol"] for r in second}
    assert all(r["spill_stores"] is None and r["code_bytes"] for r in first)
    assert {r["case"] for r in first if r["warning"]} == {"main.cu:count"}  # It calls a recursive function.
    assert kfarm.json("compare", 1, 2)["summary"]["compared"] == 12

    # The log gives the same series, and the spills; with the folder, each kernel is still there once.
    for paths in [here / "../build.log"], [here / "../build.log", here]:
        results = imported(*paths)
        assert len(results) == 12 and figures(results, "series") == figures(first, "series")
        # The recursive function spills, and the log does not say who calls it.
        assert all(r["spill_stores"] == (None if r["entry"] == "count" else 0) for r in results)

    # Before the link, the caller looks small.
    (unlinked, _) = (r for r in imported(here / "CMakeFiles/plasma.dir/main.cu.o") if r["entry"] == "drive")
    assert "before the device link" in unlinked["warning"]
    assert unlinked["registers"] < 32 < truth["drive", "sm_80"][0]

    for binary in here / "plasma", here / "libfilters.so":
        assert figures(imported(binary), "symbol", "arch") == cuobjdump(binary)
        subprocess.run(["strip", binary], check=True)
        assert figures(imported(binary), "symbol", "arch") == cuobjdump(binary)
    advances = [r for r in imported(here / "libcore.a") if r["entry"] == "advance"]
    assert len({r["series"] for r in advances}) == 4 and {r["source"] for r in advances} == {"step.cu"}

    whole = (here / "libfilters.so").read_bytes()
    (kfarm.folder / "cut.so").write_bytes(whole[: len(whole) // 2])
    assert "cut.so: it is cut short" in kfarm("import", "cut.so", status=2).stderr


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a", "sm_120"])
def test_a_cubin_has_the_figures_of_its_log(kfarm, arch):
    kfarm.write(
        "k.ptx",
        """
        .version 8.0
        .target sm_80
        .address_size 64
        .visible .entry swap(.param .u64 p) {
            .shared .align 4 .b8 tile[2000];
            .reg .b32 %r<3>; .reg .b64 %p;
            mov.u32 %r0, %tid.x; st.shared.u32 [%r0], %r0; bar.sync 0; ld.shared.u32 %r1, [tile];
            ld.param.u64 %p, [p]; st.global.u32 [%p], %r1; ret;
        }""",
    )
    command = [PTXAS, "-v", "-arch", arch, "k.ptx", "-o", "k.cubin"]
    kfarm.write("k.log", subprocess.run(command, cwd=kfarm.folder, capture_output=True, text=True).stderr)
    require((kfarm.folder / "k.cubin").exists(), f"a ptxas that knows {arch}")
    cubin, log = (kfarm.json("import", name)["results"] for name in ("k.cubin", "k.log"))
    assert figures(cubin, "series", "arch") == figures(log, "series", "arch")
    assert [(r["arch"], r["shared_bytes"], r["source"]) for r in cubin] == [(arch, 2000, None)]


def test_a_folder_without_kernels(kfarm):
    (kfarm.folder / "build").mkdir()
    shutil.copy("/bin/sh", kfarm.folder / "build")
    assert "there is no CUDA kernel in build" in kfarm("import", "build", status=2).stderr
    assert not (kfarm.folder / "kfarm.db").exists()
