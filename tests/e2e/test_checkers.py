"""The simulator's checkers on CUDA sources: what they must flag, and the correct idioms that they must not."""

import json
import re
import subprocess

import numpy as np
import pytest
from harness import PTXAS, ROOT, needs_cuda

KERNELS = ROOT / "tests/sim/kernels"
QUICKLY = ("--on", "sim", "--no-estimate")

pytestmark = needs_cuda


def write_suite(kfarm, defaults, cases):
    return kfarm.write("suite.yaml", json.dumps({"defaults": defaults, "cases": cases}))


def run_kernels(kfarm, name, *options, status, grid=2, words=256, backend="vendor"):
    """Runs each kernel of tests/sim/kernels/NAME.cu. Gives the source's lines and the results.

    The kernels become the branches of one, so that the file is assembled once and not for each of them.
    """
    source = (KERNELS / f"{name}.cu").read_text().replace('extern "C" __global__', "__device__")
    kernels = re.findall(r"^KERNEL\((\w+)", source, re.M)
    branches = "".join(f"case {i}: return {kernel}(out, in);\n" for i, kernel in enumerate(kernels))
    entry = f'extern "C" __global__ void any(int *out, int *in, int which) {{ switch (which) {{\n{branches}}} }}'
    kfarm.write(f"{name}.cu", source + entry)
    kfarm.write("grid.cuh", (KERNELS / "grid.cuh").read_text())
    args = [
        {"name": "out", "type": "i32", "count": words},
        {"name": "in", "type": "i32", "count": words, "fill": "iota"},
        {"name": "which", "type": "i32", "value": "which"},
    ]
    launch = {"grid": grid, "block": 64, "cooperative": True, "args": args}
    defaults = {"source": f"{name}.cu", "entry": "any", "backend": backend, **launch}
    cases = [{"name": kernel, "sizes": {"which": i}} for i, kernel in enumerate(kernels)]
    results = kfarm.results(write_suite(kfarm, defaults, cases), *QUICKLY, *options, status=status)
    assert len({r["case"] for r in results}) == len(kernels) > 20
    return source.splitlines(), results


GRID = {"grid": 4, "words": 1024}


@pytest.mark.parametrize("name, shape", [("faulty", {}), ("grid_faulty", GRID)])
def test_each_faulty_kernel_is_flagged_at_a_marked_line(kfarm, name, shape):
    lines, results = run_kernels(kfarm, name, status=1, **shape)
    for result in results:
        assert result["status"] == "fault", result["case"]
        named = re.findall(r"line (\d+)", result["message"]) if result["fault"]["kind"] == "race" else []
        for line in [result["fault"]["line"], *named]:
            assert lines[int(line) - 1].endswith(f"// ! {result['fault']['kind']}"), result["message"]


def test_the_race_that_is_reported_does_not_depend_on_the_host_threads(kfarm):
    alone, shared = (run_kernels(kfarm, "grid_faulty", f"--jobs={jobs}", status=1, **GRID)[1] for jobs in (1, 3))
    messages = [{r["case"]: re.sub("0x[0-9a-f]+", "", r["message"]) for r in results} for results in (alone, shared)]
    assert messages[0] == messages[1]
    assert re.search(r"block \(1,0,0\).* of out .* of block \(0,0,0\)", messages[0]["blocks_overlap_by_one_byte"])
    assert "scope" in messages[0]["atomics_of_block_scope"]
    assert "acquire" in messages[0]["release_without_an_acquire"]


def test_memory_checks_alone_let_races_and_undefined_values_by(kfarm):
    _, results = run_kernels(kfarm, "faulty", "--checks", "memory", status=1)
    kinds = {r["fault"]["kind"] for r in results if r["fault"]}
    assert kinds == {"out-of-bounds", "misaligned", "divergent-barrier", "trap"}


@pytest.mark.parametrize(
    "name, shape", [("correct", {}), ("grid_correct", {**GRID, "backend": ["vendor", "embedded"]})]
)
def test_correct_kernels_raise_no_alarm(kfarm, name, shape):
    _, results = run_kernels(kfarm, name, status=None, **shape)
    assert [(r["case"], r["message"]) for r in results if r["status"] != "unchecked"] == []


def test_cubs_device_wide_algorithms_raise_no_alarm(kfarm):
    if "release 13.0" not in subprocess.run([PTXAS, "--version"], capture_output=True, text=True).stdout:
        pytest.skip("the kernels start the agents of the CUB in CUDA 13.0")
    n = 5003
    rng = np.random.default_rng(1)
    items = np.repeat(rng.integers(0, 256, n), rng.integers(1, 4, n))[:n]
    odd, lengths = items[items % 2 == 1], np.diff(np.flatnonzero(np.diff(items, prepend=-1, append=-1)))
    wanted = {
        "reduce": [items.sum()],
        "scan": items.cumsum(),
        "scan_in_place": items.cumsum(),
        "scan_wide": items.cumsum(),
        "select": odd,
        "select_in_place": [*odd, *items[len(odd) :]],
        "runs": lengths[lengths > 1],
        "radix_sort": np.sort(items),
        "histogram": np.bincount(items),
    }
    np.save(kfarm.folder / "in.npy", items.astype(np.int32))
    cases = []
    for algorithm, (name, start) in enumerate(wanted.items()):
        np.save(kfarm.folder / f"{name}.npy", np.pad(start, (0, n - len(start))).astype(np.int32))
        args = [
            {"name": "out", "type": "i32", "count": n, "expect": f"{name}.npy"},
            {"name": "in", "type": "i32", "file": "in.npy"},
            {"name": "work", "type": "u8", "count": 1 << 17},
            {"name": "n", "type": "i32", "value": n},
            {"name": "algorithm", "type": "i32", "value": algorithm},
        ]
        cases.append({"name": name, "args": args})
    kfarm.write("cub_device.cu", (KERNELS / "cub_device.cu").read_text())
    launch = {"grid": 10, "block": 128, "shared_bytes": 16384, "launches": [{"entry": "prepare"}, {"entry": "run"}]}
    results = kfarm.results(write_suite(kfarm, {"source": "cub_device.cu", **launch}, cases), *QUICKLY, status=None)
    assert [(r["case"], r["message"]) for r in results if r["status"] != "pass"] == []
    assert len(results) == 2 * len(wanted)


POINTS = """
struct alignas(16) Point { float x, y, z; };
extern "C" __global__ void k(Point *out, float *total, int count)
{
    Point own[4];
    for (int i = 0; i < count; i++)
        own[i].x = own[i].y = own[i].z = i;
    out[threadIdx.x] = own[threadIdx.x % count];
}
"""


def test_padding_may_be_undefined_where_it_is_not_compared(kfarm):
    def fields(names):
        return {"count": 32, "align": 16, "fields": [{"name": name, "type": "f32"} for name in names]}

    buffers = {
        "padded": {**fields("xyz"), "output": True},
        "workspace": {"type": "f32", "count": 128},
        "fourth_field": {**fields("xyzw"), "output": True},
        "floats": {"type": "f32", "count": 128, "output": True},
    }
    rest = [{"name": "total", "type": "f32", "count": 1, "output": True}, {"name": "count", "type": "i32", "value": 3}]
    cases = [{"name": name, "args": [{"name": "out", **buffer}, *rest]} for name, buffer in buffers.items()]
    kfarm.write("k.cu", POINTS)
    suite = write_suite(kfarm, {"source": "k.cu", "entry": "k", "backend": "vendor", "grid": 1, "block": 32}, cases)
    faults = {(r["case"], r["fault"] and r["fault"]["kind"]) for r in kfarm.results(suite, *QUICKLY, status=1)}
    assert faults == {
        ("padded", None),
        ("workspace", None),
        ("fourth_field", "uninitialized"),
        ("floats", "uninitialized"),
    }


def test_a_shuffle_from_a_lane_that_the_block_lacks_names_both_lines(kfarm):
    kfarm.write(
        "k.cu",
        """
        extern "C" __global__ void k(int *out) {
            int next = __shfl_down_sync(~0U, out[64 + threadIdx.x], 1);
            out[threadIdx.x] = next;
        }
        """,
    )
    defaults = {"source": "k.cu", "entry": "k", "backend": "vendor", "grid": 1}
    args = [{"name": "out", "type": "i32", "count": 128}]
    cases = [{"name": f"block_{block}", "block": block, "args": args} for block in (48, 64)]
    partial, whole = kfarm.results(write_suite(kfarm, defaults, cases), *QUICKLY, status=1)
    assert re.match(r"uninitialized at line 2, thread \(47,0,0\).*lane 16.*does not have.*line 3", partial["message"])
    assert whole["status"] == "unchecked"


def test_a_grid_that_spins_gets_the_blocks_that_the_device_holds(kfarm):
    """Shared memory lets 5 of these blocks fit each of an H100's 132 multiprocessors."""
    kfarm.write(
        "k.cu",
        """
        extern "C" __global__ void k(unsigned *arrived, int *gave_up, int patience) {
            atomicAdd(arrived, 1);
            while (*(volatile unsigned *)arrived < gridDim.x && --patience) {}
            if (!patience) *gave_up = 1;
        }
        """,
    )
    defaults = {"source": "k.cu", "entry": "k", "backend": "vendor", "block": 1, "shared_bytes": 40000}

    def case(name, grid, patience, gives_up):
        args = [
            {"name": "arrived", "type": "u32", "count": 1},
            {"name": "gave_up", "type": "i32", "count": 1, "expect": gives_up},
            {"name": "patience", "type": "i32", "value": patience},
        ]
        return {"name": name, "grid": grid, "args": args}

    suite = write_suite(kfarm, defaults, [case("fits", 660, 3000, 0), case("one_more", 661, 3000, 1)])
    assert [r["status"] for r in kfarm.results(suite, *QUICKLY, "--jobs=1")] == ["pass", "pass"]
    [endless] = kfarm.results(write_suite(kfarm, defaults, [case("k", 661, -1, 0)]), *QUICKLY, "--timeout=2", status=1)
    assert endless["status"] == "timeout" and "only 660 of the grid's 661 blocks" in endless["message"]
