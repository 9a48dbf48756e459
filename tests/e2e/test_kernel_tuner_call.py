"""kfarm.tune_kernel, which takes Kernel Tuner's call."""

import itertools
import json
import random

import numpy as np
import pytest
from harness import needs_cuda
from package import kf  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore:no GPU was found")

ADD = """
__global__ void add(float *c, float *a, float *b, int n) {
    int i = blockIdx.x * block_size_x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
"""
N = 300
A = np.arange(N, dtype=np.float32)
ARGUMENTS = [np.zeros_like(A), A, A, np.int32(N)]
ANSWER = [2 * A, None, None, None]


def add(kf, params=None, source=ADD, **options):
    return kf.tune_kernel("add", source, N, ARGUMENTS, params or {"block_size_x": [32, 128, 2048]}, **options)


def test_the_plain_call_gives_rows_and_the_best(kf, capsys):
    metrics = {"GFLOP/s": lambda p: N / p["time"], "twice": "2 * time"}
    with pytest.warns(UserWarning, match="simulator's estimates"):
        rows, env = add(kf, metrics=metrics, objective="GFLOP/s")
    assert [(row["block_size_x"], row["kfarm"]["grid"]) for row in rows] == [(32, [10, 1, 1]), (128, [3, 1, 1])]
    for row in rows:
        assert row["time"] == pytest.approx(row["kfarm"]["time_us"] / 1000) and row["times"] == [row["time"]]
        assert (row["GFLOP/s"], row["twice"]) == (N / row["time"], 2 * row["time"])
    assert env["best_config"]["time"] == min(row["time"] for row in rows)
    assert json.loads(json.dumps([rows, env])) == [rows, env]
    assert "best performing configuration:\nblock_size_x=" in capsys.readouterr().out


TILED = """
__constant__ float factor[1];
template <typename T> __global__ void tiled(float *out) {
    extern __shared__ float row[];
    static_assert(kernel_tuner && block_size_z == 1, "");
    row[threadIdx.y * bx + threadIdx.x] = (T)factor[0] * SCALE;
    #pragma unroll loop_unroll_factor_k
    for (int k = 0; k < tile; k++)
        out[(blockIdx.y * by + threadIdx.y) * grid_size_x * bx * tile + (blockIdx.x * tile + k) * bx + threadIdx.x] =
            row[threadIdx.y * bx + threadIdx.x];
}
"""


@pytest.mark.parametrize(
    "restrictions",
    [
        ["bx * tile / 16 >= 1", "by == 2 or real == 'double'", "by < tile + 1 and real != 'double'"],
        lambda p: p["bx"] * p["tile"] >= 16 and p["by"] == p["tile"] == 2 and p["real"] == "float",
        [lambda tile, by: by == tile == 2, lambda a, b, c, d, e: d == "float"],
    ],
    ids=["text", "dict", "arguments"],
)
@needs_cuda
def test_restrictions_divisors_templates_and_memories(kf, kfarm, restrictions):
    params = {"bx": np.array([8, 16]), "by": [1, 2], "tile": range(1, 3), "real": ["float", "double"]}
    kfarm.write("include/scale.h", "#define SCALE TWO\n")
    rows, _ = kf.tune_kernel(
        "tiled<real>",
        kfarm.write("tiled.cu", '#include "scale.h"' + TILED).name,
        lambda p: (64, "2 * 2"),
        [np.zeros((4, 64), np.float32)],
        {**params, "loop_unroll_factor_k": [0]},
        grid_div_x=["bx", lambda p: p["tile"]],
        restrictions=restrictions,
        answer=[np.full((4, 64), 3, np.float32)],
        block_size_names=["bx", "by"],
        smem_args={"size": lambda p: 4 * p["bx"] * p["by"]},
        cmem_args={"factor": np.array([1.5], np.float32)},
        compiler_options=["-I", "include", "-DTWO=2"],
        quiet=True,
    )
    found = [(row["bx"], row["by"], row["tile"], row["real"], row["kfarm"]["status"]) for row in rows]
    assert found == [(8, 2, 2, "float", "pass"), (16, 2, 2, "float", "pass")]


def test_defines_take_the_place_of_the_params_macros(kf):
    source = "#ifdef mode\n#error\n#endif\n" + ADD.replace("a[i] + b[i]", "SUM")
    defines = {"block_size_x": "block_size_x", "SUM": lambda p: "a[i] + b[i]" if p["mode"] else "2 * a[i]"}
    rows, _ = add(kf, {"block_size_x": [64], "mode": [True, False]}, source, defines=defines, answer=ANSWER)
    assert [(row["mode"], row["kfarm"]["status"]) for row in rows] == [(True, "pass"), (False, "pass")]


def test_a_wrong_answer_raises_and_another_failure_is_a_row(kf):
    with pytest.raises(RuntimeError, match="verification failed for .*32"):
        add(kf, answer=[A, None, None, None])
    rows, env = add(kf, source=ADD + 'static_assert(block_size_x > 32, "");', answer=ANSWER)
    assert rows[0]["time"] == "CompilationFailedConfig" and env["best_config"] is rows[1]


@pytest.mark.parametrize(
    "strategy, options, count",
    [
        ("random_sample", {"fraction": 0.3}, 3),
        ("genetic_algorithm", {"max_fevals": 4}, 4),
        (None, {"max_fevals": 2}, 2),
    ],
)
def test_a_strategy_keeps_to_its_budget(kf, strategy, options, count):
    rows, _ = add(kf, {"block_size_x": range(32, 288, 32)}, strategy=strategy, strategy_options=options)
    assert len(rows) == count and all(isinstance(row["time"], float) for row in rows)


@pytest.mark.parametrize(
    "options, word",
    [
        ({"observers": [object()]}, "observers"),
        ({"simulation_mode": True}, "needs a `cache`"),
        ({"log": 10}, "log"),
        ({"lang": "OpenCL"}, "OpenCL"),
        ({"strategy": "nsga2"}, "nsga2"),
        ({"strategy": "pso", "strategy_options": {"popsize": 4}}, "popsize"),
        ({"objective": "energy"}, "energy"),
        ({"strategy": "pso", "objective_higher_is_better": True}, "least time"),
        ({"restrictions": ["block_size_x > 1024"]}, "no configuration meets"),
        ({"answer": [A]}, "1 items for 4"),
        ({"device": 1}, "no device 1"),
    ],
)
def test_what_cannot_be_honoured_raises(kf, options, word):
    with pytest.raises(kf.Error, match=word):
        add(kf, **options)


PARTS = """
__global__ void parts(int *sums, const int *x, int n) {
    for (int i = blockIdx.x; i < n - (blocks == 4); i += blocks) sums[blockIdx.x] += x[i];
}"""


def test_run_kernel_gives_the_arguments_back_and_verify_judges_them(kf):
    x = np.arange(9, dtype=np.int32)
    arguments, one = [np.zeros((2, 2), np.int32, order="F"), x, np.int32(9)], {"block_size_x": 1, "blocks": 3}
    sums, same, n = kf.run_kernel("parts", PARTS, "blocks", arguments, one)
    assert sums.tolist() == [[9, 15], [12, 0]] and same is not x and (same == x).all() and n == 9
    with pytest.raises(kf.Error, match="parts is fault"):
        kf.run_kernel("parts", PARTS, "blocks", arguments, {**one, "blocks": 5})

    def tune(blocks, **options):
        params, answer = {"block_size_x": [1], "blocks": blocks}, [36, None, None]
        return kf.tune_kernel("parts", PARTS, "blocks", arguments, params, answer=answer, verify=verify, **options)[0]

    def verify(answer, got, atol=None):
        assert got[1:] == [None, None] and atol == 1e-6
        return got[0].sum() == answer[0]

    for options in ({}, {"strategy": "pso"}):
        assert all(isinstance(row["time"], float) for row in tune([1, 2, 3], **options))
    with pytest.raises(RuntimeError, match="verification failed for .*'blocks': 4"):
        tune([2, 4])


def test_a_source_may_be_generated_or_a_list(kf, kfarm):
    kfarm.write("parts/sum.cu", "#define SUM (a[i] + b[i] + block_size_x % 32)\n")

    def generate(params):
        return '#include "parts/sum.cu"\n' + ADD.replace("block_size_x", str(params["block_size_x"])).replace(
            "a[i] + b[i]", "SUM"
        )

    for source, blocks in [(generate, [32, 64]), ([generate({"block_size_x": 32}), "parts/sum.cu"], [32])]:
        rows, _ = add(kf, {"block_size_x": blocks}, source, answer=ANSWER, compiler_options=["-arch=sm_52"])
        assert [row["kfarm"]["status"] for row in rows] == ["pass"] * len(blocks)


@needs_cuda
def test_a_texture_reference(kf):
    source = (
        "texture<float, 2> tex;\n__global__ void k(float *y) { y[threadIdx.x] = tex2D(tex, threadIdx.x + .5f, 1.5f); }"
    )
    textures = {"tex": {"array": np.arange(6, dtype=np.float32).reshape(2, 3), "address_mode": "border"}}
    (y,) = kf.run_kernel("k", source, 4, [np.ones(4, np.float32)], {"block_size_x": 4}, texmem_args=textures)
    assert y.tolist() == [3, 4, 5, 0]


def test_a_cache_saves_what_is_in_it_from_running_again(kf, kfarm, monkeypatch):
    first, _ = add(kf, {"block_size_x": [32]}, cache="cache")
    # As Kernel Tuner leaves it when it is stopped.
    path = kfarm.folder / "cache.json"
    path.write_text(path.read_text()[:-2] + ",")
    rows, _ = add(kf, {"block_size_x": [64, 32]}, cache=path)
    assert rows[1] == first[0] and [row["kfarm"]["run"] for row in rows] == [2, 1]
    kf.file_utils.store_output_file("t4", rows, ["block_size_x"])
    kf.file_utils.store_metadata_file("about")
    assert [r["configuration"] for r in json.loads((kfarm.folder / "t4.json").read_text())["results"]] == [
        {"block_size_x": b} for b in (64, 32)
    ]

    monkeypatch.setenv("KFARM_PROGRAM", "/bin/false")
    again, env = add(kf, {"block_size_x": [64, 32]}, cache=path, simulation_mode=True, metrics={"twice": "2 * time"})
    assert [row["twice"] for row in again] == [2 * row["time"] for row in rows] and env["device_name"] == "sim"
    with pytest.raises(kf.Error, match="has the tune_params_keys"):
        add(kf, {"block_size_x": [64], "other": [1]}, cache=path)


def test_arguments_that_follow_a_param_and_observers_of_outputs(kf):
    class Tunable:
        arrays = {"float": np.zeros(1, "f4"), "double": np.zeros(1, "f8")}

        def select_for_configuration(self, params):
            return self.arrays[params["T"]]

    class Accuracy:
        def process_output(self, answer, outputs):
            self.error = abs(float(outputs[0][0]) - answer[0])

        def get_results(self):
            return {"error": self.error}

    source, params = "template <class U> __global__ void k(U *y) { *y = 0.1; }", {"T": ["float", "double"]}
    observers = [Accuracy(), type("RegisterObserver", (), {})()]
    rows, _ = kf.tune_kernel(
        "k<T>", source, 1, [Tunable()], {**params, "block_size_x": [1]}, answer=[0.1], observers=observers
    )
    assert [(row["error"] > 0, row["num_regs"] > 0) for row in rows] == [(True, True), (False, True)]


def test_iterations_are_the_launches_that_are_timed(fake_gpu, kf):
    source, arguments = "__global__ void k(int *y, int us) {}", [np.zeros(1, np.int32), np.int32(10)]
    (row,), _ = kf.tune_kernel("k", source, 1, arguments, {"block_size_x": [1]}, iterations=32)
    assert row["times"] == [0.01] * 32


def test_a_table_has_each_value_at_its_point(kf):
    from kfarm._table import tabulate

    chance = random.Random(1)
    axes = {"a": [1, 2, 3, 5, 8], "idle": [0, 1], "b": ["x", "it's"], "c": [0.5, -2]}
    for _ in range(50):
        points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
        points = chance.sample(points, chance.randint(1, len(points)))
        values = [chance.choice([1, 7, "text"]) for _ in points]
        expression = tabulate(points, values)
        assert [eval(expression, dict(point)) for point in points] == values
    whole = [{"a": a, "idle": idle} for a in range(4) for idle in range(4)]
    assert "idle" not in tabulate(whole, [point["a"] for point in whole])


def test_an_array_in_fortrans_order_reaches_the_kernel_by_columns(kf):
    source = """__global__ void column(int *first, int *copy, int *m) {
        int i = threadIdx.x;
        copy[i] = m[i];
        if (i < 2) first[i] = m[i];
    }"""
    m = np.asfortranarray(np.arange(6, dtype=np.int32).reshape(2, 3))
    arguments, answer = [np.zeros(2, np.int32), np.zeros_like(m), m], [m[:, 0], np.ascontiguousarray(m), None]
    (row,), _ = kf.tune_kernel("column", source, 6, arguments, {"block_size_x": [6]}, answer=answer)
    assert row["kfarm"]["status"] == "pass"


@needs_cuda
def test_a_row_has_the_value_that_was_given_and_options_for_the_host_are_dropped(kf):
    values = [1 / 3, float(np.float32(0.1)), (1, 2), None]
    options = ["-gencode=arch=compute_80,code=sm_80", "-Xcompiler", "-Wall"]
    rows, _ = add(kf, {"block_size_x": [32], "V": values}, compiler_options=options, restrictions="V != (3, 4)")
    assert [row["V"] for row in rows] == values and all(isinstance(row["time"], float) for row in rows)


@needs_cuda
def test_numbers_that_are_given_as_text_get_their_own_grids(kf):
    params = {"block_size_x": [32], "V": ["1", "0.5", "-0x2", "2.5f", "1e-3"]}
    blocks = {text: 10 + index for index, text in enumerate(params["V"])}
    rows, _ = kf.tune_kernel("add", ADD, lambda p: 32 * blocks[p["V"]], ARGUMENTS, params, answer=ANSWER)
    assert {row["V"]: row["kfarm"]["grid"][0] for row in rows} == blocks
