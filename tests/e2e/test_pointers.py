"""Pointers into the middle of a buffer, pointers within buffers, and a cubin as a source."""

import hashlib
import struct
import subprocess

import pytest
from harness import PTXAS, needs_cuda

SAVED_AT = 0x7F3A00000000

# Follows a list of {next, value}, and stores the sum and the last node's address. Then it adds end[-1].
WALK = """
.version 7.0
.target sm_75
.address_size 64
.visible .entry walk(.param .u64 head, .param .u64 end, .param .u64 out)
{
    .reg .pred %p;
    .reg .b64 %node, %last, %sum, %value, %at;
    ld.param.u64 %node, [head];
    mov.u64 %sum, 0;
NEXT:
    mov.u64 %last, %node;
    ld.global.u64 %value, [%node+8];
    add.u64 %sum, %sum, %value;
    ld.global.u64 %node, [%node];
    setp.ne.u64 %p, %node, 0;
    @%p bra NEXT;
    ld.param.u64 %at, [end];
    ld.global.u64 %value, [%at+-8];
    add.u64 %sum, %sum, %value;
    ld.param.u64 %at, [out];
    st.global.u64 [%at], %sum;
    st.global.u64 [%at+8], %last;
    ret;
}
"""

SUITE = f"""
cases:
  - name: walk
    source: walk.ptx
    grid: 1
    block: 1
    buffers:
      - {{name: nodes, type: u64, file: raw(nodes.bin), saved_at: {SAVED_AT}, relocate: true}}
    args:
      - {{name: head, same_as: nodes, offset: 16}}
      - {{name: end, same_as: nodes, offset: 48}}
      - {{name: out, type: u64, count: 2, expect: raw(out.bin), relocate: true}}
"""


def write_case(kfarm, suite):
    kfarm.write("walk.ptx", WALK)
    kfarm.write("suite.yaml", suite)
    (kfarm.folder / "nodes.bin").write_bytes(struct.pack("6Q", SAVED_AT + 32, 1, SAVED_AT, 20, 0, 300))
    (kfarm.folder / "out.bin").write_bytes(struct.pack("2Q", 621, SAVED_AT + 32))


def test_saved_addresses_lead_into_the_buffers(kfarm):
    write_case(kfarm, SUITE)
    assert [result["status"] for result in kfarm.results("suite.yaml", "--on", "sim")] == ["pass", "pass"]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [(f"{SAVED_AT}, relocate: true", str(SAVED_AT), "fault"), ("bin), relocate: true", "bin)", "wrong")],
)
def test_addresses_move_only_where_that_is_asked(kfarm, old, new, status):
    write_case(kfarm, SUITE.replace(old, new))
    assert {result["status"] for result in kfarm.results("suite.yaml", "--on", "sim", status=1)} == {status}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("offset: 48", "offset: 49", "suite.yaml:10"),
        ("offset: 48", "offset: 8, count: 1", "only points into another buffer"),
        ("same_as: nodes, offset: 48", "same_as: head", "has an offset itself"),
        ("count: 2,", "count: 2, offset: 8,", "has no same_as"),
        ("offset: 48", "saved_at: 4096", "is no buffer of its own"),
        ("expect: raw(out.bin)", "output: true", "has no file to hold addresses"),
        ("{name: nodes, ", "{", "needs a name"),
    ],
)
def test_mistakes_are_named(kfarm, old, new, message):
    write_case(kfarm, SUITE.replace(old, new))
    assert message in kfarm("check", "suite.yaml", status=2).stderr


@needs_cuda
def test_a_cubin_is_a_source_that_only_a_gpu_runs(kfarm):
    write_case(kfarm, SUITE.replace("walk.ptx", "walk.cubin"))
    subprocess.run([PTXAS, "-arch=sm_90", "walk.ptx", "-o", "walk.cubin"], cwd=kfarm.folder, check=True)
    (result,) = kfarm.results("suite.yaml", "--on", "sim", "--backend", "vendor", status=None)
    assert result["status"] == "unsupported" and result["registers"] > 0
    assert result["cubin_hash"] == hashlib.sha256((kfarm.folder / "walk.cubin").read_bytes()).hexdigest()
    kfarm.write("suite.yaml", SUITE.replace("walk.ptx", "walk.cubin").replace("- {name: end", "# {name: end"))
    assert "takes 3 parameters" in kfarm("run", "suite.yaml", "--on", "sim", status=2).stderr
