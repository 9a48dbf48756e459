"""Triton as a front end for suites, on the simulator."""

import glob
import re
import runpy
import shutil
import sqlite3
import sys
import types
from pathlib import Path

import pytest
from farm import Farm
from harness import PTXAS, ROOT, require, wait_for
from package import require_modules

KERNEL = """
import triton
import triton.language as tl

@triton.jit
def twice(x):
    return x + x

@triton.autotune([triton.Config({"B": 64})], key=[])
@triton.jit
def copy(y, step, x, n, B: tl.constexpr, MASKED: tl.constexpr = True):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(y + i, twice(tl.load(x + i * step, mask=i < n)), mask=(i < n) | (not MASKED))

if __name__ == "__main__":
    raise SystemExit("the file was run as a program")
"""
SUITE = """
cases:
  - name: copy
    source: k.py
    sizes: {n: 100, step: 1}
    params: {B: 64}
    grid: cdiv(n, B)
    args:
      - {name: y, type: i32, count: n, expect: "formula(2 * i * step)"}
      - {name: step, type: i32, value: step}
      - {name: x, type: i32, count: n * step, fill: iota}
      - {name: n, type: i64, value: n}
"""
PTX_QUERY = "SELECT bytes FROM artefacts JOIN results ON hash = ptx_hash"


@pytest.fixture(autouse=True)
def triton(kfarm):
    require_modules("triton")
    kfarm.env["KFARM_PYTHON"] = sys.executable


def suite(kfarm, kernel=KERNEL, text=SUITE):
    kfarm.write("k.py", kernel)
    return kfarm.write("suite.yaml", text)


def test_the_shipped_suite_gets_its_block_and_shared_memory_from_triton(kfarm):
    results = kfarm.results(ROOT / "suites/triton/rows.yaml", "--set", "num_warps=4")
    assert [(r["status"], r["front_end"], r["backend"]) for r in results] == [("pass", "triton", "vendor")] * 3
    assert all(r["block"] == [128, 1, 1] and r["registers"] and r["time_us"] for r in results)
    assert "gave it 16 bytes of dynamic shared memory" in results[0]["remarks"][-1]


def test_a_build_is_reused_only_where_triton_would_assume_the_same(kfarm):
    kfarm.use_empty_cache()
    path = suite(kfarm)
    sizes = [("n=100", "step=1"), ("n=100", "step=3"), ("n=96", "step=1"), ("n=99", "step=5")]
    results = [kfarm.results(path, "--set", n, "--set", step)[0] for n, step in sizes]
    assert [(r["status"], r["compile_ms"] is None) for r in results] == [("pass", False)] * 3 + [("pass", True)]
    assert results[0]["ptx_hash"] != results[1]["ptx_hash"] == results[3]["ptx_hash"]
    kfarm.env["KFARM_CACHE"] = kfarm.new_cache("another")
    assert kfarm.results(path)[0]["ptx_hash"] == results[0]["ptx_hash"]


def test_the_modules_that_a_source_imports_travel_with_it_and_count_for_the_cache(kfarm):
    kfarm.write("ops/__init__.py", "")
    kfarm.write("ops/maths.py", "import os, near as n  # twice\nfrom .inner import twice\n")
    kfarm.write("near.py", "import far")
    kfarm.write("lib/far.py", "")
    kernel = KERNEL.replace("twice(tl", "maths.twice(tl")
    path = suite(kfarm, "from ops import (\n    maths,\n)\n" + kernel, SUITE + "    include_dirs: [lib]\n")
    for factor, status in [(2, "pass"), (3, "wrong")]:
        kfarm.write("ops/inner.py", f"import triton\n@triton.jit\ndef twice(x):\n    return {factor} * x\n")
        (result,) = kfarm.results(path, status=None)
        assert result["status"] == status, result["message"]


@pytest.mark.parametrize(
    "statement",
    [
        "try: from near import twice\nexcept ImportError: pass",
        "\ufeffimport os, \\\r\n  near\ntwice = near.twice",
        "from . import (  # both (of them)\n  unused,\n  near)\ntwice = near.twice",
        "from ..common.far import twice",
    ],
    ids="one-line continued commented relative".split(),
)
def test_an_import_may_be_written_in_any_way(kfarm, statement):
    for name in ("ops/near.py", "ops/unused.py", "common/far.py"):
        kfarm.write(name, "import triton\n@triton.jit\ndef twice(x):\n    return 2 * x\n")
    (kfarm.folder / "ops/k.py").write_text(statement + KERNEL.replace("def twice", "def other"), encoding="utf-8")
    (result,) = kfarm.results(kfarm.write("suite.yaml", SUITE.replace("k.py", "ops/k.py")), status=None)
    assert result["status"] == "pass", result["message"]


def test_the_code_is_what_triton_would_make_for_a_launch_of_its_own(kfarm, monkeypatch):
    import triton

    path = suite(kfarm, text=SUITE.replace("B: 64", "B: 512, num_warps: 2").replace("n: 100", "n: 1024"))
    kfarm.results(path)
    (ours,) = sqlite3.connect(kfarm.folder / "kfarm.db").execute(PTX_QUERY).fetchone()
    monkeypatch.setenv("TRITON_CACHE_DIR", str(kfarm.folder / "triton"))
    function = runpy.run_path(str(kfarm.folder / "k.py"))["copy"].fn
    types = {"y": "*i32", "step": "constexpr", "x": "*i32", "n": "i64", "B": "constexpr", "MASKED": "constexpr"}
    aligned = {(place,): [["tt.divisibility", 16]] for place in (0, 2, 3)}
    source = triton.compiler.ASTSource(function, types, {"step": 1, "B": 512, "MASKED": True}, aligned)
    theirs = triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 90, 32), {"num_warps": 2}).asm["ptx"]
    instructions = re.compile(r"^\t[@a-z].*;", re.M).findall
    assert instructions(ours.decode()) == instructions(theirs) and "ld.global.v4" in theirs


def test_a_fault_names_the_line_of_the_python_file(kfarm):
    (result,) = kfarm.results(suite(kfarm, text=SUITE.replace("B: 64", "B: 64, MASKED: no")), status=1)
    assert result["fault"] == {"kind": "out-of-bounds", "line": 12}


@pytest.mark.parametrize(
    "kernel, text, message",
    [
        (KERNEL.replace("x + x", "nothing + x"), SUITE, "k.py:6: error: NameError('nothing is not defined')"),
        (KERNEL, SUITE.replace("B: 64", "B: 48"), "k.py:11: error: ValueError: arange's range must be a power of 2"),
        ("\n\nx = 1\ndef broken(:\n", SUITE, "k.py:2: error: SyntaxError"),
        ("import absent_module\n", SUITE, "k.py:1: error: ModuleNotFoundError"),
        ("import os\nos.abort()\n", SUITE, "Python ended with status -6"),
        (KERNEL, SUITE.replace("name: copy", "name: cpy"), "no @triton.jit function 'cpy'; it has: twice, copy"),
        (KERNEL, SUITE.replace("B", "C"), "the constexpr 'B' has no value"),
        (KERNEL, SUITE.rsplit("      - ", 1)[0], "takes 4 arguments (y, step, x, n), but args lists 3"),
        (KERNEL, SUITE + "    launches: [{}, {}]\n", "takes no 'launches'"),
    ],
    ids="name value syntax import crash entry constexpr args launches".split(),
)
def test_what_does_not_compile_says_why(kfarm, kernel, text, message):
    (result,) = kfarm.results(suite(kfarm, kernel, text), status=1)
    assert result["status"] == "compile-error" and message in result["message"]


def test_a_winner_is_exported_as_python_and_as_code_that_runs_with_no_triton(kfarm, monkeypatch):
    params = (
        "B: 64, num_warps: 1, MASKED: yes, T: tl.float16, NAME: relu, NONE: None, HALF: 0.5, F: jit.twice, SPARE: 1"
    )
    constants = "".join(f"{name}: tl.constexpr, " for name in "T NAME NONE HALF F WIDE".split())
    text = SUITE.replace("B: 64", params) + """    defines: {WIDE: 2 * n, typeof_x: "'*i32'"}\n"""
    path = suite(kfarm, KERNEL.replace("MASKED: tl", constants + "MASKED: tl"), text)
    assert kfarm.json("tune", path, "--export", "out")["evaluations"] == 1
    monkeypatch.setitem(sys.modules, "k", types.SimpleNamespace(twice=abs))
    written = runpy.run_path(str(kfarm.folder / "out/winner.py"))
    wanted = {"B": 64, "num_warps": 1, "MASKED": True, "NAME": "relu", "NONE": None, "HALF": 0.5, "WIDE": 200}
    assert written["PARAMS"] == {**wanted, "T": written["tl"].float16, "F": abs}
    text = SUITE.replace("source: k.py", "source: out/winner.ptx\n    block: 1\n    backend: vendor")
    (result,) = kfarm.results(kfarm.write("again.yaml", text), env={"KFARM_PYTHON": "/bin/false"})
    assert (result["status"], result["front_end"]) == ("pass", "ptx")


DESCRIPTORS = """
import triton, triton.language as tl
@triton.jit
def given(y, x):
    y.store([0, 16 * tl.program_id(0)], x.load([0, 16 * tl.program_id(0)]) + x.shape[1])
@triton.jit
def made(y, x, n):
    tile = tl.make_tensor_descriptor(x, [8, n], [n, 1], [8, 16]).load([0, 16 * tl.program_id(0)])
    tl.store(y + tl.arange(0, 8)[:, None] * n + 16 * tl.program_id(0) + tl.arange(0, 16)[None, :], tile + n)
"""
DESCRIBED = """
defaults: {source: k.py, grid: 2}
cases:
  - name: given
    args:
      - {name: y, type: i32, tensor_map: {dims: [32, 8], box: [16, 8]}, expect: formula(i + 32)}
      - {name: x, type: i32, tensor_map: {dims: [32, 8], box: [16, 8]}, fill: iota}
  - name: made
    args: [{name: y, type: i32, count: 256, expect: formula(i + 32)}, {name: x, type: i32, count: 256, fill: iota},
           {name: n, type: i32, value: 32}]
"""


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_tensor_descriptors_are_given_or_made_in_the_kernel(kfarm, arch):
    results = kfarm.results(suite(kfarm, DESCRIPTORS, DESCRIBED), "--arch", arch, status=None)
    assert [(r["status"], r["message"]) for r in results] == [("pass", None)] * 2


def test_a_program_may_be_a_cluster(kfarm):
    (result,) = kfarm.results(suite(kfarm, text=SUITE.replace("B: 64", "B: 512, num_ctas: 2").replace("100", "1000")))
    assert (result["status"], result["cluster"]) == ("pass", [2, 1, 1])


def test_a_source_that_hangs_costs_one_row(kfarm):
    path = suite(kfarm, "while True: pass")
    assert kfarm.results(path, "--timeout", 1, status=1)[0]["status"] == "timeout"


def test_without_triton_nothing_is_claimed(kfarm):
    (result,) = kfarm.results(suite(kfarm), env={"KFARM_PYTHON": "/bin/false"}, status=3)
    assert result["status"] == "not-run" and "pip install triton" in result["message"]


def test_a_product_on_tensor_cores_is_checked_against_a_cuda_reference(kfarm):
    require(PTXAS, "a CUDA toolkit")
    kfarm.write(
        "k.py",
        """
        import triton, triton.language as tl
        @triton.jit
        def gemm(c, a, b, N: tl.constexpr):
            square = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
            tl.store(c + square, tl.dot(tl.load(a + square), tl.load(b + square)))
        """,
    )
    kfarm.write(
        "plain.cu",
        """
        #include <cuda_fp16.h>
        __global__ void plain(float *c, half *a, half *b) {
            for (int k = 0; k < N; k++)
                c[blockIdx.x * N + threadIdx.x] += (float)a[blockIdx.x * N + k] * (float)b[k * N + threadIdx.x];
        }""",
    )
    path = kfarm.write(
        "suite.yaml",
        """
        cases:
          - {name: gemm, source: k.py, params: {N: 64}, grid: 1,
             reference: {source: plain.cu, entry: plain, grid: N, block: N},
             args: [{name: c, type: f32, count: N * N, output: true},
                    {name: a, type: f16, count: N * N, fill: "randint(0, 5)"},
                    {name: b, type: f16, count: N * N, fill: "randint(0, 5)"}]}
        """,
    )
    for arch in ("sm_80", "sm_90"):
        (result,) = kfarm.results(path, "--arch", arch)
        assert (result["status"], result["checked_against"]) == ("pass", "reference")
        assert result["dynamic_shared_bytes"] == 2 * 64 * 64 * 2


CONFINED = """
import os
assert "A_SECRET" not in os.environ
for attempt in (lambda: open({private!r}), lambda: open({private!r} + ".new", "w")):
    try:
        attempt()
    except PermissionError:
        continue
    raise AssertionError("it reached beyond the sandbox")
"""


def test_on_a_farm_the_source_runs_in_the_sandbox_or_not_at_all(kfarm):
    require(kfarm.json("doctor")["sandbox"]["landlock"], "Landlock")
    farm = Farm(kfarm)
    farm.agent("confined", "--tag", "confined", env={"A_SECRET": "1"})
    farm.agent("open", "--tag", "open", "--config", kfarm.write("agent.yaml", "sandbox: false"))
    path = suite(kfarm, CONFINED.format(private=str(kfarm.write("private", "text"))) + KERNEL)
    assert [(r["status"], r["message"]) for r in kfarm.results(path, "--tag", "confined")] == [("pass", None)]
    (result,) = kfarm.results(path, "--tag", "open", status=3)
    assert result["status"] == "not-run" and "only in the sandbox" in result["message"]
    assert not (kfarm.folder / "private.new").exists()


LOOKING_AROUND = """
import glob, os
assert not glob.glob({jobs!r} + "/*"), "it can list the agent's jobs"
assert not glob.glob(os.environ["TMPDIR"] + "/left-by-[!{own}]"), "it found what another source left"
open(os.environ["TMPDIR"] + "/left-by-{own}", "w").close()
"""


def test_on_a_farm_a_source_sees_nothing_of_another(kfarm):
    require(kfarm.json("doctor")["sandbox"]["landlock"], "Landlock")
    cache = kfarm.new_cache("agent")
    Farm(kfarm).agent("a", "--jobs", 1, env={"KFARM_CACHE": cache})
    for own in "ab":
        path = suite(
            kfarm,
            LOOKING_AROUND.format(jobs=wait_for(lambda: glob.glob(f"{cache}/agents/*/jobs"), "jobs")[0], own=own)
            + KERNEL,
        )
        assert [(r["status"], r["message"]) for r in kfarm.results(path, status=None)] == [("pass", None)]


def fake_release(kfarm, name, version, patch=""):
    """The installed Triton under another number. `patch` is Python that runs when it is imported."""
    import triton

    home = kfarm.folder / name / "triton"
    shutil.rmtree(home, ignore_errors=True)
    (home / "_C").mkdir(parents=True)
    (home / "_C/libtriton.so").write_text(version)
    (home / "backends").symlink_to(Path(triton.__file__).parent / "backends")
    start = f"__version__ = '{version}'\nreal, __path__ = {triton.__file__!r}, {triton.__path__}\n"
    (home / "__init__.py").write_text(start + "exec(compile(open(real).read(), real, 'exec'))\n" + patch)
    return home.parent


HOARDING = """
import triton.compiler
_made = triton.compiler.ASTSource
triton.compiler.ASTSource = lambda kernel, types, constants, aligned: _made(kernel, types, constants, {})
"""


@pytest.mark.parametrize("is_toolchain", [True, False])
def test_a_night_lays_a_change_to_the_release_of_triton(kfarm, is_toolchain):
    suite(kfarm, text=SUITE.replace("B: 64", "B: 2048, num_warps: 1").replace("n: 100", "n: 1024"))
    toolchains = "toolchains: {nightly: release}" if is_toolchain else ""
    config = kfarm.write("nightly.yaml", f"suites: [suite.yaml]\non: none\n{toolchains}")
    kfarm.env |= {} if is_toolchain else {"PYTHONPATH": str(kfarm.folder / "release")}
    fake_release(kfarm, "release", "7.0.0")
    kfarm("nightly", config)
    fake_release(kfarm, "release", "7.1.0", HOARDING)
    changes = kfarm.json("nightly", config, status=None)["changes"]
    assert {change["stage"] for change in changes if change["metric"] == "registers"} == {"front-end"}
    (result,) = kfarm.json("export", "latest")["results"]
    assert result["toolchain_version"].endswith("triton 7.1.0")


def test_a_search_assembles_nothing_that_needs_too_much_shared_memory(kfarm):
    hungry = "import triton.backends.nvidia.compiler as nvidia\nlower = nvidia.CUDABackend.make_ptx\n"
    hungry += "nvidia.CUDABackend.make_ptx = lambda *a: (a[2].update(shared=100000 * a[3].num_warps), lower(*a))[1]\n"
    path = suite(kfarm, hungry + KERNEL, SUITE.replace("B: 64", "B: 64, num_warps: [2, 4]"))
    found = kfarm.json("export", kfarm.json("tune", path)["run"])["results"]
    assert [(r["status"], r["registers"] is None) for r in found] == [("pass", False), ("launch-error", True)]
    assert "needs 400000 bytes of shared memory" in found[1]["message"]
