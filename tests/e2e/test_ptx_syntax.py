"""PTX that ptxas takes, and that no front end writes."""

import shutil

import pytest
from harness import ROOT, needs_cuda

from suites import statuses, write_suite

KERNEL = """
.version 8.0
.target sm_80
.address_size 64
{top}
.visible .entry k(.param .u64 out)
{{
    .reg .b32 r<3>;
    .reg .b64 address;
    {body}
    ld.param.u64 address, [out];
    st.u32 [address], r0;
    ret;
}}
"""
SWAP = ".func (.reg .v2 .u32 w) swap(.reg .v2 .u32 v) { mov.u32 w.x, v.y; mov.u32 w.y, v.x; ret; }"
FORMS = {
    "vector result": (
        SWAP,
        ".reg .v2 .u32 a, b; mov.u32 a.x, 1; mov.u32 a.y, 20; call (b), swap, (a); sub.u32 r0, b.x, b.y;",
    ),
    "conditions": ("", "mov.u32 r0, (3 > 2 && 1 != 2 ? 19 : 4) + (2 <= 1) + (.s64)0;"),
    "reals": ("", ".reg .f32 f; mov.f32 f, 9.25 * 2.0 - 0.5; cvt.rzi.u32.f32 r0, f; add.u32 r0, r0, (1.5 > 1.0);"),
    "array element": (
        ".global .u32 g[3] = {1, 19, 3};",
        "ld.global.u32 r1, g[1]; st.global.u32 g[2], r1; ld.global.u32 r0, [g+8];",
    ),
    "line marker": ('#line 7 "k.cu"', "mov.u32 r0, 19;"),
    "module register": (".reg .b32 kept;", "mov.u32 kept, 19; mov.u32 r0, kept;"),
    "module local": (".local .u32 kept;", "st.local.u32 [kept], 19; ld.local.u32 r0, [kept];"),
}


def case(source):
    args = [{"name": "out", "type": "i32", "count": 1, "expect": 19}]
    return {"name": "k", "source": source, "grid": 1, "block": 1, "args": args}


@pytest.mark.parametrize("name", ["vector-parameter", "two-results", "offset-operand"])
def test_files(kfarm, name):
    shutil.copy(ROOT / f"tests/kernels/syntax/{name}.ptx", kfarm.folder)
    assert statuses(kfarm.results(write_suite(kfarm, case(f"{name}.ptx")), "--on", "sim")) == ["pass", "pass"]


@pytest.mark.parametrize("form", FORMS)
def test_forms(kfarm, form):
    ptx = KERNEL.format(top=FORMS[form][0], body=FORMS[form][1])
    kfarm.write("k.ptx", ptx.replace("8.0", "2.3").replace("sm_80", "sm_20") if "module" in form else ptx)
    assert statuses(kfarm.results(write_suite(kfarm, case("k.ptx")), "--on", "sim")) == ["pass", "pass"]


@needs_cuda
def test_figures_that_ptxas_does_not_give_are_null(kfarm):
    (result,) = kfarm.results(ROOT / "tests/kernels/syntax/two-results.ptx", "--backend", "vendor")
    assert result["registers"] > 0 and (result["spill_stores"], result["stack_bytes"]) == (None, None)


@needs_cuda
def test_what_the_parser_refuses_still_gets_the_vendors_figures(kfarm):
    kfarm.write("k.ptx", KERNEL.format(top="", body=".reg .f64 d; mov.f64 d, 1.5 * 2.0; cvt.rzi.u32.f64 r0, d;"))
    (result,) = kfarm.results("k.ptx", "--backend", "vendor")
    assert (result["status"], result["resources_from"]) == ("compiled", "ptxas")


def test_newer_directives_are_read(kfarm):
    body = "ld.param.u64 address, [out]; ld.u32 r0, [address].unified;"
    kfarm.write("k.ptx", KERNEL.format(top="", body=body).replace("out)\n", 'out)\n.language "cuda c++"\n'))
    printed = kfarm("compile", "k.ptx", "--toolchain", "clang").stdout
    assert '.language "cuda c++"' in printed and ".unified" in printed
