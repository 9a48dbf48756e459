"""The figures are all that ptxas states, in a run and in a log, and what it does not state is null."""

import gzip
import os
import re
import shutil
import subprocess
import textwrap

import pytest
from harness import PTXAS, ROOT, needs_cuda

from suites import COUNT_PTX, statuses, write_suite

CASES = ROOT / "tests/kernels/statement"
FIGURES = ("registers", "shared_bytes", "stack_bytes", "spill_stores", "spill_loads")


@pytest.fixture
def kfarm(kfarm):
    shutil.copytree(CASES, kfarm.folder, dirs_exist_ok=True)
    return kfarm


def figures(result):
    return [result[name] for name in FIGURES]


def imported(kfarm, *args, **options):
    return kfarm.json("import", *args, **options)["results"]


def nvcc(kfarm, *args):
    """Gives the command and its output, as a log would have them."""
    command = [shutil.which("nvcc", path=os.path.dirname(PTXAS)), *args]
    done = subprocess.run(command, cwd=kfarm.folder, capture_output=True, text=True, check=True)
    return " ".join(command) + "\n" + done.stdout + done.stderr


def by_entry(results):
    return {result["entry"]: result for result in results}


@pytest.mark.parametrize(
    "log, expected",
    [
        ("callee.log", [[32, 0, 984, 2580, 2836]]),
        ("debug.log", [[32, 0, 384, 60, 60]]),
        ("wrapped.log", [[40, 4096, 16, 8, 12]]),
        ("warned.log", [[None, None, 208, 620, 668]]),
        ("docker-stages.log", [[72, 8192, 16, 0, 0], [40, 4096, 16, 8, 12]]),
    ],
)
def test_logs(kfarm, log, expected):
    assert [figures(result) for result in imported(kfarm, log, "--arch", "sm_90")] == expected


def test_a_line_of_figures_is_whole_wherever_it_was_folded(kfarm):
    used = "ptxas info    : Used 40 registers, used 1 barriers, 16 bytes cumulative stack size, 4096 bytes smem"
    frame = "    16 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads"
    lines = []
    for width in range(40, len(used)):
        lines += [f"ptxas info    : Compiling entry function 'k{width}' for 'sm_80'"]
        lines += [f"ptxas info    : Function properties for k{width}"]
        lines += [line[at : at + width] for line in (frame, used) for at in range(0, len(line), width)]
    kfarm.write("folded.log", "\n".join(lines))
    assert {tuple(figures(result)) for result in imported(kfarm, "folded.log")} == {(40, 4096, 16, 8, 12)}


@pytest.mark.parametrize("keeps_words", [False, True])
def test_folded_names_and_notes_are_whole(kfarm, keeps_words):
    log = (CASES / "wgmma-1.log").read_text().replace("product", "product_" * 4)
    kfarm.write("whole.log", log)
    lines = [line + "\n" for line in log.splitlines()]
    if keeps_words:
        pieces = [piece for line in lines for piece in textwrap.wrap(line, 80, drop_whitespace=False)]
    else:
        pieces = re.findall(".{1,60}", log)
    kfarm.write("folded.log", "\r\n".join(pieces))
    (whole,), (folded,) = imported(kfarm, "whole.log"), imported(kfarm, "folded.log")
    assert folded["ptxas_notes"] == whole["ptxas_notes"] != []
    assert (folded["entry"], figures(folded)) == (whole["entry"], figures(whole))


@pytest.mark.parametrize("fold", ["4096\nbytes smem", "4096 bytes\nsmem"])
def test_a_blank_may_be_lost_at_the_fold(kfarm, fold):
    log = (CASES / "wrapped.log").read_text().replace("si\nze", "size").replace("4096 bytes smem", fold)
    kfarm.write("trimmed.log", log)
    assert figures(imported(kfarm, "trimmed.log")[0]) == [40, 4096, 16, 8, 12]


def test_a_line_that_is_cut_short_gives_null(kfarm):
    kfarm.write("cut.log", "\n".join((CASES / "wrapped.log").read_text().splitlines()[:-1]) + "\nmake: done\n")
    (result,) = imported(kfarm, "cut.log")
    assert result["shared_bytes"] is None and "cut short" in result["warning"]


def test_a_log_may_be_packed_or_in_utf_16(kfarm):
    (kfarm.folder / "packed.log.gz").write_bytes(gzip.compress((CASES / "utf16.log").read_bytes()))
    kfarm.write("plain.log", (CASES / "utf16.log").read_text("utf-16"))
    plain = [figures(result) for result in imported(kfarm, "plain.log")]
    assert plain == [figures(result) for result in imported(kfarm, "utf16.log")]
    assert plain == [figures(result) for result in imported(kfarm, "packed.log.gz")]

    with open(kfarm.folder / "packed.log.gz") as packed:
        assert plain == [figures(result) for result in imported(kfarm, "-", stdin=packed)]


def test_a_new_note_of_lost_performance_is_a_regression(kfarm):
    (before,) = imported(kfarm, "wgmma-0.log", "--label", "before")
    kfarm.write("noted.log", (CASES / "wgmma-1.log").read_text().replace("32 registers", "30 registers"))
    (after,) = imported(kfarm, "noted.log")
    assert before["ptxas_notes"] == [] and "Potential Performance Loss" in after["warning"]
    assert len(after["ptxas_notes"]) == 1 and "product" not in after["ptxas_notes"][0]
    assert "serialized" in kfarm("compare", "before", "latest", status=1).stdout


@pytest.mark.parametrize(
    "failure",
    [
        (CASES / "build-failed.log").read_text().split("sort.cu.o\n", 1)[1],
        "ptxas error   : Entry function '_Z4sortPf' uses too much shared data (0x20000 bytes, 0xc000 max)\n",
        "make[2]: *** [Makefile:7: sort.o] Error 255\n",
        "nvcc fatal   : Unsupported gpu architecture 'compute_70'\n",
        "cc1plus: fatal error: sort.cu: No such file or directory\n",
        "g++: error: unrecognized command-line option '-Wx'\n",
    ],
    ids=["ninja", "ptxas", "make", "nvcc", "no source", "host compiler"],
)
def test_a_failed_build_is_not_green(kfarm, failure):
    kfarm("import", "build-ok.log", "--label", "ok")
    kfarm.write("failed.log", "".join((CASES / "build-ok.log").read_text().splitlines(True)[:6]) + failure)
    assert statuses(imported(kfarm, "failed.log", status=1)) == ["compiled", "compile-error"]
    kfarm("compare", "ok", "latest", status=1)


def test_a_device_link_of_cmakes_shows_that_functions_need_not_follow_their_callers(kfarm):
    def function(name, frame):
        return (
            f"ptxas info    : Function properties for {name}\n"
            f"    {frame} bytes stack frame, {frame} bytes spill stores, {frame} bytes spill loads\n"
        )

    log = "[1/2] Building CUDA object CMakeFiles/app.dir/k.cu.o\nptxas info    : 0 bytes gmem\n"
    for name in "recurses", "leaf":
        log += f"ptxas info    : Compiling entry function '{name}' for 'sm_90'\n{function(name, 0)}"
        log += "ptxas info    : Used 24 registers, used 0 barriers\n"
    log += function("fib", 16) + "[2/2] Linking CUDA executable CMakeFiles/app.dir/cmake_device_link.o\n"
    log += "nvlink warning : Stack size for entry function 'recurses' cannot be statically determined\n"
    kfarm.write("cmake.log", log)
    results = imported(kfarm, "cmake.log")
    assert [figures(result)[2:4] for result in results] == [[0, None], [None, None]]
    assert all("before the device link" in result["warning"] for result in results)


def test_a_log_cannot_steer_the_terminal(kfarm):
    kfarm.write("odd.log", (CASES / "build-failed.log").read_text().replace("sort", "s\u009b2Jo\u202ert"))
    shown = kfarm("import", "odd.log", status=1)
    assert not set("\u009b\u202e") & set(shown.stdout + shown.stderr) and "2Jo" in shown.stdout


def test_a_mention_of_an_error_is_no_failure(kfarm):
    chatter = "[3/4] Building CXX object error.cpp.o\nc++ -Werror -c fatal.cpp\nmake: [all] Error 1 (ignored)\n"
    kfarm.write("chatty.log", (CASES / "build-ok.log").read_text() + chatter)
    assert statuses(imported(kfarm, "chatty.log")) == ["compiled"] * 2


def test_images_that_were_packed_together(kfarm):
    """fatbinary 13.5 made it from callee.cu with --concat."""
    assert [(r["entry"], r["arch"]) for r in imported(kfarm, "concat.fatbin")] == [
        ("blend", "sm_80"),
        ("blend", "sm_86"),
    ]
    assert not (kfarm.folder / "(null)").exists()


@needs_cuda
def test_a_callees_spills_break_the_limit(kfarm):
    (result,) = kfarm.results("callee.yaml", "--on", "none", status=1)
    assert result["status"] == "over-limit" and result["spill_stores"] > 0


@needs_cuda
def test_the_stack_of_a_recursion_is_null_and_no_improvement(kfarm):
    loop, recursion = kfarm.results("recursive.yaml", "--on", "none", status=1)
    assert (loop["stack_bytes"], recursion["stack_bytes"]) == (64, None)
    assert recursion["status"] == "over-limit" and "recursive" in recursion["warning"]


@needs_cuda
@pytest.mark.parametrize("flags", [[], ["-G"]], ids=["optimised", "debug"])
def test_each_kernel_has_its_own_callees(kfarm, flags):
    flags = ["--maxrregcount=32", *flags]
    run = by_entry(kfarm.results("neighbours.cu", "--backend", "vendor", "--flags", " ".join(flags)))
    assert run["calls"]["spill_stores"] > 0 and run["calls"]["stack_bytes"] > 0
    assert figures(run["alone"])[2:] == [0, 0, 0]
    assert run["recurses"]["stack_bytes"] is None
    assert run["points"]["stack_bytes"] >= 32 and run["points"]["spill_stores"] == 0

    assert run["makes"]["stack_bytes"] == 0

    kfarm.write("build.log", nvcc(kfarm, "-arch=sm_90", "-cubin", "-Xptxas", "-v", *flags, "neighbours.cu"))
    log = by_entry(imported(kfarm, "build.log"))
    assert figures(log["alone"])[2:] == [0, 0, 0] and log["recurses"]["stack_bytes"] is None
    assert log["calls"]["spill_stores"] != 0 and log["calls"]["stack_bytes"] > 0
    assert all(log[name]["spill_stores"] in (None, run[name]["spill_stores"]) for name in run)
    assert log["points"]["stack_bytes"] == run["points"]["stack_bytes"]

    binary = by_entry(imported(kfarm, "neighbours.cubin"))
    assert {name: binary[name]["stack_bytes"] for name in run} == {name: run[name]["stack_bytes"] for name in run}
    assert "recursive" in binary["recurses"]["warning"]


@needs_cuda
def test_the_link_tells_whether_a_kernel_may_own_a_functions_spills(kfarm):
    kfarm.write(
        "user.cu",
        """
        __device__ double mix(const double *p, int n);
        __global__ void borrows(double *p, int n) { p[0] = mix(p, n); }
        """,
    )
    flags = ["-arch=sm_90", "--maxrregcount=32", "-Xptxas", "-v"]
    log = "".join(nvcc(kfarm, *flags, "-dc", source) for source in ("neighbours.cu", "user.cu"))
    kfarm.write("build.log", log + nvcc(kfarm, *flags, "-dlink", "-Xnvlink", "-v", "neighbours.o", "user.o"))
    found = by_entry(imported(kfarm, "build.log"))
    assert figures(found["alone"])[2:] == [0, 0, 0] and not found["alone"]["warning"]
    assert found["borrows"]["spill_stores"] is None and "another source" in found["borrows"]["warning"]


@needs_cuda
def test_a_binary_tells_the_architecture_of_a_warned_spill(kfarm):
    flags = ["-DBLOCKS=8", "-DSHARED=0", "-DLIVE=40", "-DDIVIDE=0", "-Xptxas", "-warn-spills"]
    warning = nvcc(kfarm, "-arch=sm_90", "-cubin", *flags, "pragma.cu").split("\n", 1)[1]
    kfarm.write("build.log", warning)
    (result,) = imported(kfarm, "build.log", "pragma.cubin")
    assert result["registers"] == 32 and f" {result['spill_stores']} bytes spill stores" in warning
    several = kfarm("import", "build.log", "concat.fatbin")
    assert "which architecture" in several.stderr and "blend" in several.stdout


@needs_cuda
def test_a_spill_below_zero_is_none(kfarm):
    kfarm.write("negative.log", (CASES / "callee.log").read_text().replace("2580", "-28").replace("2836", "-28"))
    assert figures(imported(kfarm, "negative.log")[0])[3:] == [0, 0]
    (result,) = kfarm.results("pragma.yaml", "--case", "negative", "--on", "none")
    assert figures(result)[3:] == [0, 0]


@needs_cuda
def test_ptxas_is_heard_in_a_run(kfarm):
    plain, checked = kfarm.results("wgmma.yaml", "--arch", "sm_90a", "--on", "none")
    assert plain["ptxas_notes"] == [] and "serialized" in checked["ptxas_notes"][0]
    shown = kfarm("run", "pragma.yaml", "--case", "ignored", "--arch", "sm_120", "--on", "none").stderr
    assert re.search(r"ignored: ptxas warning : .* ignored \(BLOCKS=8 ", shown)


@needs_cuda
def test_what_a_script_built_is_never_served_again(kfarm):
    def script(name, line):
        kfarm.write(name, f"#!/bin/sh\nexec {line}\n").chmod(0o755)

    script("ptxas", f'{kfarm.folder}/installed "$@"')
    kfarm.write("config.yaml", "toolchains: {trunk: {ptxas: ./ptxas}}")
    suite = write_suite(kfarm, {"name": "blend", "source": "callee.cu", "backend": "vendor"})
    registers = []
    for flag in "", "--maxrregcount=32":
        script("installed", f'{PTXAS} "$@" {flag}')
        registers += [kfarm.results(suite, "--config", "config.yaml", "--toolchain", "trunk")[0]["registers"]]
    assert registers[0] > registers[1] == 32


@needs_cuda
def test_nor_is_what_a_script_in_place_of_nvcc_built(kfarm):
    toolkit = os.path.dirname(os.path.dirname(os.path.realpath(PTXAS)))
    kfarm.write("kit/bin/nvcc", f'#!/bin/sh\nexec {kfarm.folder}/installed "$@"\n').chmod(0o755)
    for part in "nvvm", "bin/ptxas":
        (kfarm.folder / "kit" / part).symlink_to(f"{toolkit}/{part}")
    kfarm.write("k.cu", 'extern "C" __global__ void k(int *p) { __shared__ volatile int s[N]; *p = s[*p]; }')
    suite = write_suite(kfarm, {"name": "k", "source": "k.cu", "backend": "vendor", "front_end": "nvcc"})
    for count in 8, 64:
        kfarm.write("installed", f'#!/bin/sh\nexec {toolkit}/bin/nvcc -DN={count} "$@"\n').chmod(0o755)
        assert kfarm.results(suite, "--toolchain", "kit", "--on", "none")[0]["shared_bytes"] == 4 * count


@needs_cuda
def test_a_whole_toolkit_goes_before_an_environment_without_ptxas(kfarm):
    library = next(iter(kfarm.json("doctor")["toolchains"]))["nvrtc"]
    wheel = kfarm.folder / "env/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib"
    wheel.mkdir(parents=True)
    (wheel / os.path.basename(library)).symlink_to(library)
    kfarm.write("count.ptx", COUNT_PTX)
    env = {"VIRTUAL_ENV": str(kfarm.folder / "env"), "PATH": "/usr/bin:/bin", "CUDA_HOME": "", "CUDA_PATH": ""}
    (result,) = kfarm.results("count.ptx", "--backend", "vendor", env=env)
    assert result["resources_from"] == "ptxas"
