"""T1 and T4 files mean what Kernel Tuner and KTT mean by them."""

import gzip
import json

import numpy
import pytest
from harness import needs_cuda

COPY = """
extern "C" __global__ void copy(float *out, const float *in)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = %s;
}
"""
VECTOR = {"Type": "float", "MemoryType": "Vector", "Size": 64}
OUT = {**VECTOR, "Name": "out", "AccessType": "WriteOnly", "FillType": "Constant", "FillValue": 0}
IN = {**VECTOR, "Name": "in", "AccessType": "ReadOnly", "FillType": "Constant", "FillValue": 1}
KERNEL_TUNER = {"ProblemSize": 64, "GlobalSize": {"X": "999"}}


def write_t1(kfarm, body="in[i]", params=None, conditions=(), defaults=None, source=COPY, **kernel):
    kfarm.write("copy.cu", source % body)
    listed = [
        {"Name": name, "Type": "int", "Values": values, "Default": (defaults or {}).get(name)}
        for name, values in {"block_size_x": "[32]", **(params or {})}.items()
    ]
    problem = {
        "ConfigurationSpace": {"TuningParameters": listed, "Conditions": [{"Expression": it} for it in conditions]},
        "KernelSpecification": {
            "Language": "CUDA",
            "KernelName": "copy",
            "KernelFile": "copy.cu",
            "LocalSize": {"X": "block_size_x"},
            "GlobalSize": {"X": "64 // block_size_x"},
            "Arguments": [OUT, IN],
            **kernel,
        },
    }
    return kfarm.write("problem.json", json.dumps(problem, indent=1))


def run(kfarm, *args, status=0, **keys):
    return kfarm.results(write_t1(kfarm, *args, **keys), "--on", "sim", "--no-estimate", status=status)


def reference(**keys):
    return [{"Name": "wanted", "TargetName": "out", **keys}]


def test_the_macros_of_kernel_tuner_are_defined(kfarm):
    body = "kernel_tuner * 1000 + grid_size_x * 100 + grid_size_y * grid_size_z * 10 + block_size_y * block_size_z"
    wanted = reference(FillType="Constant", FillValue=1211)
    (result,) = run(kfarm, body, **KERNEL_TUNER, GridDivY=["block_size_y"], ReferenceArguments=wanted)
    assert (result["status"], result["grid"], result["flags"]) == ("pass", [2, 1, 1], "")


def test_a_compiler_option_overrides_an_implied_macro(kfarm):
    wanted = reference(FillType="Constant", FillValue=7)
    (result,) = run(kfarm, "grid_size_y", CompilerOptions=["-Dgrid_size_y=7"], ReferenceArguments=wanted)
    assert result["status"] == "pass"


def test_values_reach_the_compiler_as_python_prints_them(kfarm):
    source = "enum { on = 1 };" + COPY
    wanted = reference(FillType="Constant", FillValue=0.5)
    params = {"top": "['on']", "half": "[4 / 2, 2.0]"}
    (result,) = run(kfarm, "top / half", params, source=source, ReferenceArguments=wanted)
    assert (result["status"], result["params"]["top"]) == ("pass", "on")


@needs_cuda
@pytest.mark.parametrize("name", [{"KernelName": "copy<WIDE>"}, {"KernelTypeNames": ["WIDE"]}])
def test_a_param_may_be_a_template_argument(kfarm, name):
    source = COPY.replace('extern "C"', "template <int N>")
    (result,) = run(kfarm, "N", {"WIDE": "[3]"}, source=source, **name)
    assert result["entry"] == "copy<3>"


def test_random_runs_from_zero_to_the_fill_value(kfarm):
    arguments = [OUT, {**IN, "FillType": "Random", "FillValue": 20}]
    results = run(kfarm, "fminf(in[i], top)", {"top": "[99, 20, 15]"}, Arguments=arguments, status=1)
    assert [result["status"] for result in results] == ["unchecked", "pass", "wrong"]


@pytest.mark.parametrize("kind", ["Generator", "BinaryRaw"])
def test_a_data_source_fills_a_buffer_and_is_the_reference(kfarm, kind):
    for factor in 3, 6:
        (numpy.arange(64, dtype="f4") * factor).tofile(kfarm.folder / f"{factor} * i")
    arguments = [OUT, {**IN, "FillType": kind, "DataSource": "3 * i"}]
    wanted = reference(FillType=kind, DataSource="6 * i")
    results = run(kfarm, "k * in[i]", {"k": "[1, 2]"}, Arguments=arguments, ReferenceArguments=wanted, status=1)
    assert [result["status"] for result in results] == ["wrong", "pass"]


def test_defaults_that_the_conditions_exclude_give_way(kfarm):
    path = write_t1(kfarm, params={"tile": "[1, 2, 4]"}, conditions=["tile != 4"], defaults={"tile": 4})
    done = kfarm("run", path, "--on", "none", "--json")
    first, second = json.loads(done.stdout)["results"]
    assert second["baseline"] == first["variant"] and "exclude the Default values" in done.stderr


@pytest.mark.parametrize(
    "condition",
    [
        "t in [3, 4, 8] and t & (t - 1) == 0",
        "t ^ 12 in (8, 4)",
        "t in {4, 8}",
        "math.log2(t) in [k for k in range(2, 4)]",
    ],
)
def test_conditions_are_python(kfarm, condition):
    results = kfarm.results(write_t1(kfarm, params={"t": "range(1, 17)"}, conditions=[condition]), "--on", "none")
    assert [result["params"]["t"] for result in results] == [4, 8]


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"gridDivX": ["2"]}, "T1 spells 'gridDivX' as 'GridDivX'"),
        ({"Arguments": [{**OUT, "AccessType": "Out"}, IN]}, "unknown value 'Out' for AccessType"),
        ({"ReferenceArguments": [{"TargetName": "result"}]}, "'result' is no vector"),
        ({"Arguments": [OUT, {**IN, "FillType": "Generator", "DataSource": "1 / (i - 5)"}]}, "at i=5, it divides"),
    ],
)
def test_what_would_be_misread_is_refused(kfarm, keys, message):
    assert message in kfarm("run", write_t1(kfarm, **keys), "--on", "sim", status=2).stderr


def import_t4(kfarm, *entries):
    path = kfarm.write("results.json", json.dumps({"schema_version": "1.0.0", "results": entries}))
    kfarm("import", path)
    return json.loads(kfarm("export", "--format", "json").stdout)["results"]


def t4_entry(value, **keys):
    return {"configuration": {"BLOCK": value}, "times": {"runtimes": [120.5]}, "invalidity": "correct", **keys}


def test_t4_times_have_the_unit_of_the_objective(kfarm):
    measured = {
        "objectives": ["TotalDuration"],
        "measurements": [{"name": "TotalDuration", "value": 120.5, "unit": "Microseconds"}],
    }
    failed = t4_entry(16, invalidity="runtime", times={"compilation_time": 250000})
    results = import_t4(kfarm, failed, t4_entry(32, **measured), t4_entry(64, **measured, times={}))
    assert [(it["time_us"], it["compile_ms"]) for it in results] == [(None, 250), (120.5, None), (120.5, None)]


@pytest.mark.parametrize("value", [32.0, "32", "32.0"])
def test_a_t4_value_is_one_however_it_is_spelt(kfarm, value):
    (result,) = import_t4(kfarm, t4_entry(value, times={"runtimes": ["0.5"]}, correctness=False))
    assert (json.dumps(result["params"]), result["time_us"], result["status"]) == ('{"BLOCK": 32}', 500, "wrong")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_packed_cache_is_replayed_unless_it_is_cut_short(kfarm, encoding):
    entries = {str(a): {"a": a, "time": 1 / a} for a in (1, 2, 4)}
    packed = gzip.compress(json.dumps({"tune_params_keys": ["a"], "cache": entries}).encode(encoding))
    path = kfarm.folder / "cache.json.gz"
    path.write_bytes(packed)
    assert kfarm.json("tune", "--replay", path)["best"] == {"params": {"a": 4}, "time_us": 250}
    path.write_bytes(packed[:-12])
    assert "cut short" in kfarm("tune", "--replay", path, status=2).stderr


@pytest.mark.parametrize(
    "first, second, values",
    [
        ("WIDTH == 1", "(2 == WIDTH)", [1, 2]),
        ("WIDTH >= 4", "1 < WIDTH", [4, 2]),
        ("WIDTH && !defined(OTHER)", "0", [1]),
    ],
)
def test_init_makes_a_param_of_a_macro_that_only_if_tests(kfarm, first, second, values):
    kfarm.write(
        "move.cu",
        """
        #if FIRST
        typedef float chunk;
        #elif SECOND
        typedef double chunk;
        #endif
        extern "C" __global__ void move(chunk *out) { out[threadIdx.x] = 1; }
        """.replace("FIRST", first).replace("SECOND", second),
    )
    kfarm("init", "move.cu")
    results = kfarm.results("move.yaml", "--on", "none", "--backend", "vendor")
    assert [result["params"] for result in results] == [{"WIDTH": value} for value in values]


@pytest.mark.parametrize("args", [["problem.json"], ["problem.json", "-o", "new.yaml"], ["missing.cpp"]])
def test_init_refuses_a_file_that_it_cannot_use(kfarm, args):
    write_t1(kfarm)
    before = set(kfarm.folder.iterdir())
    assert f"init cannot use {args[0]}" in kfarm("init", *args, status=2).stderr
    assert set(kfarm.folder.iterdir()) == before
