"""Sources, headers, flags, entry names and the compile cache."""

import functools
import http.server
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import numpy
import pytest
from harness import PTXAS, ROOT, needs_cuda

from suites import SCALE, count_suite, scale_suite, statuses, write_suite

FRONT_ENDS = [pytest.param([], marks=needs_cuda, id="nvrtc"), pytest.param(["--toolchain", "clang"], id="clang")]


def compiled(results):
    return [result["compile_ms"] is not None for result in results]


def expect_factor(kfarm, factor):
    numpy.save(kfarm.folder / "want.npy", numpy.arange(100, dtype="f4") * factor)
    return {"expect": "want.npy"}


def wrapped_toolchain(kfarm, script):
    """The toolkit, with `script` run before each call of its ptxas."""
    prefix, real = kfarm.folder / "wrapped", Path(PTXAS).resolve().parents[1]
    kfarm.write("wrapped/bin/ptxas", f'#!/bin/sh\n{script}\nexec {PTXAS} "$@"\n').chmod(0o755)
    if not (prefix / "lib64").exists():
        (prefix / "lib64").symlink_to(Path(kfarm.json("doctor", "--toolchain", real)["toolchains"][0]["nvrtc"]).parent)
    return prefix


def built_toolchain(kfarm, calls):
    """Its ptxas is a program, and no script, whose builds would not be cached. It makes the file `calls`."""
    prefix = wrapped_toolchain(kfarm, "")
    main = f'int main(int n, char **words) {{ creat("{calls}", 0600); return execv("{PTXAS}", words); }}'
    source = kfarm.write("ptxas.c", f"#include <fcntl.h>\n#include <unistd.h>\n{main}")
    subprocess.run(["cc", source, "-o", prefix / "bin/ptxas"], check=True)
    return prefix


@needs_cuda
def test_a_second_run_compiles_nothing(kfarm):
    kfarm.use_empty_cache()
    calls = kfarm.folder / "calls"
    args = scale_suite(kfarm, backend=None), "--toolchain", built_toolchain(kfarm, calls)
    assert compiled(kfarm.results(*args)) == [True, True]
    calls.unlink()
    assert compiled(kfarm.results(*args)) == [False, False] and not calls.exists()
    built_toolchain(kfarm, "another build's calls")
    assert compiled(kfarm.results(*args)) == [True, True]


@pytest.mark.parametrize("toolchain", FRONT_ENDS)
def test_each_part_of_the_key_compiles_again(kfarm, toolchain):
    kfarm.use_empty_cache()
    kfarm.write("inc/outer.h", '#include "../deep/inner.h"\n')
    kfarm.write("deep/inner.h", "#define FACTOR 2\n")
    code = "#include <outer.h>\n" + SCALE + SCALE.replace("scale", "twin")

    def run(*args, **keys):
        keys = {"code": code, "flags": "-I inc", "out": expect_factor(kfarm, 2), **keys}
        (result,) = kfarm.results(scale_suite(kfarm, **keys), *toolchain, *args, "--no-estimate", status=None)
        return result["status"], result["compile_ms"] is not None

    assert run() == ("pass", True)
    assert run(block=128) == run("--timeout", 99) == ("pass", False)
    assert run(code=code + "//") == run(params={"X": 1}) == run(entry="twin") == ("pass", True)
    assert run(flags="-Iinc -Xptxas -O1") == run("--arch", "sm_75") == run(backend="embedded") == ("pass", True)
    assert run(backend="embedded", block=128) == ("pass", False)
    assert run("--set", "specialize=on", backend="embedded") == ("pass", True)
    kfarm.write("deep/inner.h", "#define FACTOR 3\n")
    assert run() == ("wrong", True)


@pytest.mark.parametrize("toolchain", FRONT_ENDS)
def test_a_header_named_by_a_macro_is_found_and_tracked(kfarm, toolchain):
    kfarm.write("two.h", "#define FACTOR 2\n")
    kfarm.write("three.h", "#define FACTOR 3\n")
    params = {"HEADER": ['"two.h"', '"three.h"']}
    suite = scale_suite(kfarm, "#include HEADER\n" + SCALE, out=expect_factor(kfarm, 2), params=params)
    assert statuses(kfarm.results(suite, *toolchain, status=1)) == ["pass", "wrong"]
    kfarm.write("three.h", "#define FACTOR 2\n")
    assert statuses(kfarm.results(suite, *toolchain)) == ["pass", "pass"]


@pytest.mark.parametrize("toolchain", FRONT_ENDS)
def test_paths_may_climb_be_absolute_and_hold_spaces(kfarm, toolchain):
    kfarm.write("ñ code/a b.cu", '#include "near.h"\n#include <far.h>\n' + SCALE)
    kfarm.write("ñ code/near.h", "#define HALF 1\n")
    kfarm.write("else where/far.h", "#define FACTOR (HALF + HALF)\n")
    case = {"name": "scale", "source": "../ñ code/a b.cu", "flags": f"-I '{kfarm.folder}/else where'"}
    assert statuses(kfarm.results(write_suite(kfarm, case, name="suites/s.yaml"), *toolchain)) == ["compiled"] * 2


def test_a_damaged_cache_entry_is_compiled_again(kfarm):
    kfarm.use_empty_cache()
    kfarm("run", count_suite(kfarm, 1))
    for entry in (kfarm.folder / "cache/store").iterdir():
        if b"run_key" in entry.read_bytes():
            entry.write_bytes(entry.read_bytes().replace(b", 7;", b", 8;"))
    assert compiled(kfarm.results(count_suite(kfarm, 1))) == [True]


@needs_cuda
def test_flags_reach_their_stage(kfarm):
    shutil.copy(ROOT / "suites/seeds/horner_iter.cu", kfarm.folder)
    flags = ["", "--maxrregcount=40", "-maxrregcount 40", "-Xptxas -O3,-maxrregcount=40", "--ptxas-options=-v -O3"]
    case = {"name": "horner_iter", "source": "horner_iter.cu", "backend": "vendor", "flags": [flags]}
    registers = [result["registers"] for result in kfarm.results(write_suite(kfarm, case))]
    assert registers[0] == registers[4] > 40 and registers[1:4] == [40] * 3


@needs_cuda
def test_restrict_does_not_leak_into_the_next_compile(kfarm):
    kfarm.use_empty_cache()
    flags = [["-DA", "-DB", "--restrict", "-DC"]]
    hashes = [r["code_hash"] for r in kfarm.results(scale_suite(kfarm, flags=flags), "--jobs", 1)]
    assert hashes[0] == hashes[1] == hashes[3] != hashes[2]


@pytest.mark.parametrize("flag", ["-o x", "-Xptxas -o=x", "-Xptxas --options-file=x", "-ccbin x", "--pch", "@x"])
def test_a_flag_off_the_allow_list_is_refused(kfarm, flag):
    (result,) = kfarm.results(scale_suite(kfarm, flags=flag), status=1)
    assert result["status"] == "compile-error" and "not on the allow-list" in result["message"]


@needs_cuda
def test_the_operator_can_extend_the_allow_list(kfarm):
    suite = scale_suite(kfarm, flags="--brief-diagnostics=true")
    kfarm("run", suite, status=1)
    kfarm("run", suite, "--config", kfarm.write("agent.yaml", "allow_flags: [--brief-diagnostics]"))


@pytest.mark.parametrize("toolchain", FRONT_ENDS)
def test_cpp_names_are_entries(kfarm, toolchain):
    body = "(T *out, const T *in, int n) { int i = blockIdx.x * 64 + threadIdx.x; if (i < n) out[i] = in[i] * N; }"
    code = f"""
        namespace ns {{ template <class T, int N> __global__ void times{body} }}
        namespace other {{ using T = float; constexpr int N = 2; __global__ void times{body}
                           __global__ void times(int *) {{}} }}
    """
    for entry in ("ns::times<float, 2>", "other::times(float *, float const *, int)"):
        suite = scale_suite(kfarm, code, out=expect_factor(kfarm, 2), entry=entry, backend=None)
        assert [(r["status"], r["entry"]) for r in kfarm.results(suite, *toolchain)] == [("pass", entry)] * 2
    assert (
        "2 kernels named" in kfarm("run", scale_suite(kfarm, code, entry="other::times"), *toolchain, status=2).stderr
    )

    typed = {"type": "${T}"}
    axes = {"T": ["f32", "i64"], "N": [2, 3]}
    suite = scale_suite(kfarm, code, out=typed, into=typed, entry="ns::times<${T}, ${N}>", vars=axes)
    assert statuses(kfarm.results(suite, *toolchain, status=1)) == ["unchecked", "wrong"] * 2


@needs_cuda
def test_cudas_own_headers_compile(kfarm):
    headers = "#include <cooperative_groups.h>\n#include <cuda_fp16.h>\n#include <cub/warp/warp_reduce.cuh>\n"
    code = headers + SCALE.replace("in[i] *", "__half2float(__float2half(in[i])) *")
    assert statuses(kfarm.results(scale_suite(kfarm, code, out=expect_factor(kfarm, 2)))) == ["pass"]


@pytest.mark.parametrize("toolchain", FRONT_ENDS)
def test_a_compile_error_quotes_the_users_line(kfarm, toolchain):
    (result,) = kfarm.results(scale_suite(kfarm, SCALE.replace("in[i]", "inn[i]")), *toolchain, status=1)
    assert result["status"] == "compile-error" and result["registers"] is None
    assert "scale.cu(8)" in result["message"] or "scale.cu:8:" in result["message"]


@needs_cuda
def test_a_missing_header_comes_with_a_remedy(kfarm):
    (result,) = kfarm.results(scale_suite(kfarm, "#include <absent.h>\n" + SCALE), status=1)
    assert "absent.h" in result["message"] and "include_dirs" in result["message"]


def test_an_architecture_that_the_toolchain_lacks_is_skipped(kfarm):
    assert statuses(kfarm.results(scale_suite(kfarm), "--arch", "sm_80", "--arch", "sm_999")) == [
        "unchecked",
        "skipped",
    ]


@needs_cuda
def test_a_compiler_that_crashes_three_times_or_hangs_costs_one_result(kfarm):
    kfarm.use_empty_cache()
    calls = kfarm.folder / "calls"
    script = f'case "$*" in *level=1*) echo >> {calls}; kill -SEGV $$;; *level=2*) exec sleep 100;; esac'
    suite = count_suite(kfarm, 1, flags=[["", "-Xptxas -O1", "-Xptxas -O2", "-Xptxas -O3"]])
    results = kfarm.results(suite, "--toolchain", wrapped_toolchain(kfarm, script), "--timeout", 4, status=1)
    assert statuses(results) == ["unchecked", "compile-error", "timeout", "pass"]
    assert "signal 11" in results[1]["message"] and calls.read_text() == "\n" * 3


def test_the_preludes_math_is_close_to_numpys(kfarm):
    x = numpy.linspace(-30, 30, 100).astype("f4")
    wide = x.astype("f8")
    forms = {
        "expf(x)": numpy.exp(wide),
        "logf(fabsf(x))": numpy.log(abs(wide)),
        "sinf(x * 64) + 3 * cosf(x)": numpy.sin(wide * 64) + 3 * numpy.cos(wide),
        "powf(x, 3) + powf(fabsf(x), 0.5f)": wide**3 + abs(wide) ** 0.5,
        "tanhf(x / 16)": numpy.tanh(wide / 16),
        "__shfl_xor_sync(__activemask(), x, 1)": wide.reshape(-1, 2)[:, ::-1].ravel(),
    }
    kfarm.write("math.cu", SCALE.replace("out[i] = in[i] * FACTOR;", "{ float x = in[i]; out[i] = FORM; }"))
    numpy.save(kfarm.folder / "x.npy", x)
    cases = []
    for index, (form, want) in enumerate(forms.items()):
        numpy.save(kfarm.folder / f"{index}.npy", want.astype("f4"))
        args = [{"type": "f32", "count": 100, "expect": f"{index}.npy"}, {"type": "f32", "file": "x.npy"}]
        case = {"name": form, "entry": "scale", "source": "math.cu", "grid": 1, "block": 128, "backend": "vendor"}
        case.update(params={"FORM": form}, tolerance={"rtol": 1e-6, "atol": 5e-7})
        cases.append({**case, "args": [*args, {"type": "int", "value": 100}]})
    assert statuses(kfarm.results(write_suite(kfarm, *cases), "--toolchain", "clang")) == ["pass"] * len(forms)


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/moved.cu":
            return super().do_GET()
        self.send_response(302)
        self.send_header("Location", f"file://{self.directory}/scale.cu")
        self.end_headers()


def test_a_source_from_the_web_is_verified_and_kept(kfarm):
    kfarm.use_empty_cache()
    digest = sha256(kfarm.write("web/scale.cu", SCALE).read_bytes()).hexdigest()
    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=kfarm.folder / "web"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    site = f"http://127.0.0.1:{server.server_port}"

    def run(url, sha, status):
        return kfarm("run", scale_suite(kfarm, "", source={"url": url, "sha256": sha}), status=status).stderr

    assert f"has the sha256 {digest}, not the one given" in run(f"{site}/scale.cu", "0" * 64, 2)
    assert "status 404" in run(f"{site}/absent.cu", digest, 2)
    assert "cannot fetch" in run(f"{site}/moved.cu", digest, 2)
    assert "must begin with http" in run(f"file://{kfarm.folder}/web/scale.cu", digest, 2)
    run(f"{site}/scale.cu", digest.upper(), 0)
    server.shutdown()
    server.server_close()
    run(f"{site}/scale.cu", digest, 0)


NEIGHBOURS = """
__device__ int table[4];
__global__ void fill() { table[threadIdx.x] = 1; }
__global__ void reads(int *y) { *y = table[*y & 3]; }
__global__ void alone(int *y) { *y = 7; }
"""


@pytest.mark.parametrize(("entry", "kernels"), [("alone", 1), ("reads", 3)])
def test_a_build_leaves_out_the_kernels_that_cannot_bear_on_its_own(kfarm, entry, kernels):
    kfarm.write("k.cu", NEIGHBOURS)
    kfarm.write("suite.yaml", f"suite: s\ncases: [{{name: {entry}, source: k.cu}}]\n")
    hashes = [result["ptx_hash"] for result in kfarm.results("suite.yaml")]
    with closing(sqlite3.connect(kfarm.folder / "kfarm.db")) as db:
        stored = dict(db.execute("SELECT hash, bytes FROM artefact"))
    assert [stored[ptx].count(b".entry") for ptx in hashes] == [kernels, kernels]


@needs_cuda
def test_ptxas_sees_no_text_twice_in_an_embedded_build(kfarm):
    kfarm.use_empty_cache()
    seen = kfarm.folder / "seen"
    kfarm.write("ptxas", f'#!/bin/sh\n[ "$1" = -v ] && sha256sum < "$4" >> {seen}\nexec {PTXAS} "$@"\n').chmod(0o755)
    recipe = f"{{toolkit: {Path(PTXAS).parents[1]}, ptxas: ./ptxas}}"
    kfarm.write("agent.yaml", f"sandbox: off\ntoolchains: {{watched: {recipe}}}\n")
    options = ("--case", "dyn_hist16", "--backend", "embedded", "--on", "none", "--config", "agent.yaml")
    (result,) = kfarm.results(ROOT / "suites/seeds/seeds.yaml", *options)
    texts = [line.split()[0] for line in seen.read_text().splitlines()]
    assert result["stack_bytes"] == 0
    assert result["ptx_hash"] in texts
    assert len(texts) == len(set(texts))


@needs_cuda
def test_compile_gives_a_source_the_target_that_it_needs(kfarm):
    fence = 'extern "C" __global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }'
    ptx = kfarm("compile", kfarm.write("k.cu", fence)).stdout
    assert ".target sm_90a" in ptx
    for path in (kfarm.write("k.ptx", ptx), kfarm.write("k.yaml", "cases: [{name: k, source: k.cu}]")):
        assert kfarm("compile", path).stdout.count(".target sm_90a") == 1
    assert ".target sm_90\n" in kfarm("compile", kfarm.write("plain.cu", "__global__ void k() {}")).stdout
