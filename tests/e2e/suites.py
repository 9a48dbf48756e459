"""Small suites for the tests to start from."""

import copy
import json

SCALE = """
#ifndef FACTOR
#define FACTOR 2
#endif
extern "C" __global__ void scale(float *out, const float *in, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = in[i] * FACTOR;
}
"""

SCALE_CASE = {
    "name": "scale",
    "source": "scale.cu",
    "backend": "vendor",
    "sizes": {"n": 100},
    "grid": "cdiv(n, 64)",
    "block": 64,
    "args": [
        {"name": "out", "type": "f32", "count": "n", "output": True},
        {"name": "in", "type": "f32", "count": "n", "fill": "iota"},
        {"name": "n", "type": "i32", "value": "n"},
    ],
}

# Needs no front end, so it is quick. It counts to `rounds`, and so takes as long as a test wants.
COUNT_PTX = """
.version 7.0
.target sm_70
.address_size 64
.visible .entry count(.param .u64 out, .param .u32 rounds)
{
    .reg .pred %more;
    .reg .b32 %i, %rounds;
    .reg .b64 %out;
    ld.param.u64 %out, [out];
    ld.param.u32 %rounds, [rounds];
    mov.u32 %i, 0;
again:
    add.u32 %i, %i, 1;
    setp.lt.u32 %more, %i, %rounds;
    @%more bra again;
    st.global.u32 [%out], 7;
    ret;
}
"""


def write_suite(kfarm, *cases, name="suite.yaml"):
    """JSON is YAML too. A key whose value is None is left out."""
    kept = [{key: value for key, value in case.items() if value is not None} for case in cases]
    return kfarm.write(name, json.dumps({"cases": kept}, indent=1)).relative_to(kfarm.folder)


def scale_suite(kfarm, code=SCALE, out=None, into=None, **keys):
    """`out` and `into` add keys to the two buffers."""
    kfarm.write("scale.cu", code)
    case = {**copy.deepcopy(SCALE_CASE), **keys}
    for index, extra in enumerate((out, into)):
        if extra:
            case["args"][index].update(extra)
    return write_suite(kfarm, case)


def count_suite(kfarm, variants, rounds=1, name="count.yaml", **keys):
    kfarm.write("count.ptx", COUNT_PTX)
    case = {"name": "count", "source": "count.ptx", "backend": "vendor", "grid": 1, "block": 1}
    case["vars"] = {"v": list(range(variants))}
    case["args"] = [{"name": "out", "type": "u32", "count": 1, "output": True}, {"type": "u32", "value": rounds}]
    return write_suite(kfarm, {**case, **keys}, name=name)


def statuses(results):
    return [result["status"] for result in results]
