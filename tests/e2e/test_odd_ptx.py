"""PTX that ptxas takes and that no front end writes. Each kernel has a local array, so that the backend rebuilds it."""

import re

import pytest
from harness import needs_cuda

pytestmark = needs_cuda

KERNEL = """
    .version 8.0
    .target sm_90
    .address_size 64
    %s
    .visible .entry k(.param .u64 out, .param .u32 n)
    {
        .reg .b32 r<8>, t;
        .reg .b64 a<8>, o;
        .reg .pred p;
        .local .align 4 .b8 array[64];
        ld.param.u64 o, [out];
        mov.u32 t, %%tid.x;
        mad.wide.u32 o, t, 4, o;
        st.local.u32 [array+60], t;
        mov.u64 a1, array;
        %s
        ld.local.u32 r7, [array+60];
        add.u32 r0, r0, r7;
        st.global.u32 [o], r0;
        ret;
    }
"""
SUITE = """
    cases:
      - {name: k, source: k.ptx, grid: 1, block: 64, passes: {scalarize-local: on},
         args: [{name: out, type: u32, count: 64, output: true}, {name: n, type: i32, value: 5}]}
"""
CALL = """{ .param .b64 at; .param .b32 got;
            st.param.b64 [at], %s; call (got), count, (at); ld.param.b32 %s, [got]; }"""

ODD = {
    "vector_in_registers": (
        ".func (.reg .v2 .u32 to) f(.reg .v2 .u32 v) { add.u32 to.x, v.x, v.y; mov.u32 to.y, v.x; ret; }",
        ".reg .v2 .u32 v, w; mov.u32 v.x, 3; mov.u32 v.y, t; call (w), f, (v); mul.lo.u32 r0, w.x, w.y;",
    ),
    "generic_and_local_address_differ": ("", "cvta.local.u64 a2, a1; setp.eq.u64 p, a1, a2; selp.u32 r0, 1, 2, p;"),
    "one_variable_for_argument_and_result": (
        """.func (.param .b64 got) f(.param .b64 at) { .reg .b64 a; st.param.b64 [got], 0; ld.param.b64 a, [at];
               ld.local.u32 a, [a+60]; st.param.b64 [got], a; ret; }""",
        "{ .param .b64 both; st.param.b64 [both], a1; call (both), f, (both); ld.param.b32 r0, [both]; }",
    ),
    "callee_with_its_own_global": (
        """.func (.param .b32 got) count(.param .b64 at) { .global .u32 last[64]; .reg .b64 a, b; .reg .b32 v, t;
               ld.param.b64 a, [at]; ld.local.u32 v, [a+60]; mov.u32 t, %tid.x; mov.u64 b, last;
               mad.wide.u32 b, t, 4, b; atom.global.exch.b32 v, [b], v; st.param.b32 [got], v; ret; }
           .func (.reg .u32 got_too) again() { .local .align 4 .b8 other[64]; .reg .b64 a;
               st.local.u32 [other+60], 0; mov.u64 a, other;"""
        + CALL % ("a", "got_too")
        + "ret; }",
        CALL % ("a1", "r1") + "call (r0), again;",
    ),
}


@pytest.mark.parametrize("name", ODD)
def test_the_answer_stays_the_same(kfarm, name):
    kfarm.write("k.ptx", KERNEL % ODD[name])
    assert kfarm.results(kfarm.write("odd.yaml", SUITE), "--on", "sim")[1]["status"] == "pass"


@pytest.mark.parametrize("wait, is_held", [("griddepcontrol.wait;", True), ("bar.sync 0;", False)])
def test_a_read_only_load_stays_behind_the_wait_for_an_earlier_kernel(kfarm, wait, is_held):
    """Each load frees a wide address, so the scheduler would like to have it early."""
    addresses = "".join(f"ld.global.u64 a{i}, [o+{8 * i}];" for i in range(2, 8))
    loads = "".join(f"ld.global.nc.u32 r1, [a{i}]; add.u32 r0, r0, r1;" for i in range(2, 8))
    source = kfarm.write("k.ptx", KERNEL % ("", f"mov.u32 r0, t; {addresses} {wait} {loads}"))
    ptx = kfarm("compile", source, "--pass", "sink-constants=on", "--pass", "scalarize-local=on").stdout
    assert (ptx.index(wait) < ptx.index("ld.global.nc")) == is_held


@pytest.mark.parametrize("align, slab_bytes", [(16, 1024), (1024, 512)])
def test_swizzled_tiles_keep_their_place(kfarm, align, slab_bytes):
    tiles = f".extern .shared .align {align} .b8 tiles[];"
    body = """ld.global.u32 r1, [o]; and.b32 r1, r1, 3; mad.wide.u32 a2, r1, 4, a1; st.local.u32 [a2], t;
              ld.local.u32 r0, [array]; mov.u32 r2, tiles;
              cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [o, {t}], [r2];"""
    options = "--block 32 --shared-bytes 4096 --pass local-to-shared=on --pass scalarize-local=off".split()
    ptx = kfarm("compile", kfarm.write("k.ptx", KERNEL % (tiles, body)), *options).stdout
    assert re.findall(r"\.shared .* kfarm_slab\w*\[(\d+)\]", ptx) == [str(slab_bytes)]


@pytest.mark.parametrize(
    "before, directives, lost",
    [
        ("", "", []),
        (
            ".visible .entry k(.param .u64 out, .param .u32 n); .global .u64 child = k;",
            "",
            ["block", "grid", "argument"],
        ),
        ("", ".reqntid 64 .reqnctapercluster 2 .blocksareclusters", ["block", "grid"]),
    ],
)
def test_a_launch_gives_no_fact_that_some_run_of_the_kernel_may_break(kfarm, before, directives, lost):
    text = KERNEL % (before, "ld.param.u32 r1, [n]; mov.u32 r2, %nctaid.x; add.u32 r0, r1, r2;")
    kfarm.write("k.ptx", text.replace("8.0", "9.0").replace("n)\n", f"n) {directives}\n"))
    ptx = kfarm("compile", kfarm.write("odd.yaml", SUITE), "--pass", "specialize=on").stdout
    assert [fact for fact in ["block", "grid", "argument"] if f"relies on: {fact}" not in ptx] == lost
