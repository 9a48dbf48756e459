"""Recorded spaces, and the files of other tuners."""

import json

import pytest

from suites import SCALE

TABLE = "tile,layout,time_ms\n8,rows,2.5\n16,rows,\n8,columns,1.25\n32,columns,3\n"
BEST = {"params": {"tile": 8, "layout": "columns"}, "time_us": 1250}


def replay(kfarm, text, *options, **keys):
    (kfarm.folder / "space.csv").write_bytes(text.encode())
    return kfarm("tune", "--replay", "space.csv", "--json", *options, **keys)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffMy sweep\r\n\r\n" + TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n;;\r\n"),
        TABLE.replace("time_ms", '"Time (ms)"').replace(",", " \t "),
        "".join(f"{number or ''},{row}\n" for number, row in enumerate(TABLE.splitlines())),
        "```csv\n" + TABLE.replace("5\n", "5 ms\n").replace("16,rows", '16,"by\nrows"') + "```\n",
    ],
)
def test_a_table_gives_one_result_however_it_was_saved(kfarm, text):
    found = json.loads(replay(kfarm, text).stdout)
    assert (found["evaluations"], found["best"]) == (4, BEST)


@pytest.mark.parametrize(
    "rows",
    [
        'n,time_ms\n"1,024","1,250"\n"2,048",1300.5',
        "n;time_ms\n1.024;1.250\n2.048;1.300,5",
        "n;time_ms\n1 024;1\u00a0250\n2 048;1\u00a0300,5",
        "n|time_ms\n1'024|1250.000\n2'048|1'300.5",
    ],
)
def test_thousands_are_told_from_decimals_by_the_other_cells(kfarm, rows):
    trials = json.loads(replay(kfarm, rows, "--strategy=exhaustive").stdout)["trials"]
    assert [(trial["params"]["n"], trial["time_us"]) for trial in trials] == [(1024, 1250e3), (2048, 1300.5e3)]


def test_a_doubtful_column_draws_a_warning(kfarm):
    assert not replay(kfarm, TABLE).stderr
    assert "'tile' has the value '#REF!'" in replay(kfarm, TABLE + "#REF!,rows,9\n").stderr
    for twin in "ROWS", "rows.", "\uff52ows":
        assert f"has both 'rows' and '{twin}'" in replay(kfarm, f"{TABLE}4,{twin},9\n").stderr
    assert "is 'ok' in every row" in replay(kfarm, "a,time_ms,note\n1,2,ok\n2,3,ok\n").stderr
    rows = "".join(f"{k % 2},{k // 2},{100 / (k + 1)},{k + 1}\n" for k in range(8))
    assert "'gflops' is taken as a parameter" in replay(kfarm, "a,b,gflops,time_ms\n" + rows).stderr


def test_a_cache_as_python_writes_it(kfarm):
    times = {1: float("nan"), 2: "0.5", 3: 1e20, 4: 0.75}
    entries = {str(a): {"a": a, "time": time, "watts": float("-inf")} for a, time in times.items()}
    cache = json.dumps({"device_name": 'NaN \\" Infinity', "tune_params_keys": ["a"], "cache": entries})
    trials = json.loads(replay(kfarm, "\ufeff" + cache, "--strategy=exhaustive").stdout)["trials"]
    assert [trial["time_us"] for trial in trials] == [None, 500, None, 750]


def test_a_replay_sees_only_what_it_pays_for_and_a_failure_costs_a_trial(kfarm):
    found = json.loads(replay(kfarm, TABLE, "--strategy", "exhaustive", "--budget", 2).stdout)
    assert [trial["time_us"] for trial in found["trials"]] == [2500, None]
    assert found["best"]["time_us"] == 2500
    assert json.loads(replay(kfarm, "a,time_ms\n1,\n", status=1).stdout)["best"] is None


@pytest.mark.parametrize(
    "text, message",
    [
        ("a,seconds\n1,2\n", "space.csv:1: there is no header"),
        (TABLE + "8,rows,4\n", "space.csv:6: an earlier row"),
        (TABLE + "8.0,rows,4\n", "space.csv:6: an earlier row"),
        (TABLE + "4,rows,fast\n", "space.csv:6: the time 'fast'"),
        (TABLE + "4,rows,1,5\n", "space.csv:6: column 4"),
        ('a,time_ms\n1,7\n2,"1,250"\n', "space.csv:3: '1,250' could be 1250 or 1.250"),
        ("a;time_ms\n1;1.250\n", "space.csv:2: '1.250' could be 1.250 or 1250"),
        ('{"cache": {},\n// none\n}', "space.csv:2: this is not JSON"),
    ],
)
def test_a_bad_table_is_refused_at_its_line(kfarm, text, message):
    assert message in replay(kfarm, text, status=2).stderr


def test_an_interrupted_kernel_tuner_cache_is_replayed(kfarm):
    cache = """{"tune_params_keys": ["tile", "layout"], "cache": {
        "8,columns": {"tile": 8, "layout": "columns", "time": 1.25},
        "8,rows": {"tile": 8, "layout": "rows", "time": "RuntimeFailedConfig"},
        "4,rows": {"tile": 4, "layout": "rows", "time": 0.5, "__error__": "InvalidConfig"},
    """
    found = json.loads(replay(kfarm, cache).stdout)
    assert (found["evaluations"], found["best"]) == (3, BEST)


def write_t1(kfarm, values, default=64):
    kfarm.write("scale.cu", SCALE)
    vector = {"Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0] + max(threads)"}
    problem = {
        "ConfigurationSpace": {
            "TuningParameters": [
                {"Name": "threads", "Type": "int", "Values": values, "Default": default},
                {"Name": "FACTOR", "Type": "int", "Values": "[2, 3]"},
            ],
            "Conditions": [{"Expression": "16 < threads / 1 <= 96 and (FACTOR == 2 or threads == 32)"}],
        },
        "KernelSpecification": {
            "Language": "CUDA",
            "KernelName": "scale",
            "KernelFile": "scale.cu",
            "LocalSize": {"X": "threads"},
            "GlobalSize": {"X": "1"},
            "ProblemSize": [100],
            "GridDivX": ["threads"],
            "Arguments": [
                {**vector, "Name": "out", "AccessType": "WriteOnly", "FillType": "Constant", "FillValue": 0.0},
                {**vector, "Name": "in", "AccessType": "ReadOnly", "FillType": "Random"},
                {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 100},
            ],
        },
    }
    return kfarm.write("problem.json", json.dumps(problem, indent=1))


def test_a_t1_file_is_tuned_and_the_run_is_written_as_t4(kfarm):
    found = kfarm.json("tune", write_t1(kfarm, "[2**i for i in range(3, 6)] + list(range(64, 128+1, 32))"))
    assert (found["baseline"]["params"], found["baseline"]["grid"]) == ({"threads": 64, "FACTOR": 2}, [2, 1, 1])
    results = json.loads(kfarm("export", "--format", "t4").stdout)["results"]
    outcomes = {tuple(result["configuration"].values()): result["invalidity"] for result in results}
    assert outcomes == {(64, 2): "correct", (32, 2): "correct", (96, 2): "correct", (32, 3): "correctness"}
    time = {"name": "time", "value": pytest.approx(found["baseline"]["time_us"] / 1000), "unit": "ms"}
    assert time in results[0]["measurements"]


@pytest.mark.parametrize("default, threads", [(64.0, 64), ("64", 64), (48, 32)])
def test_a_t1_default_is_the_baseline_or_draws_a_warning(kfarm, default, threads):
    done = kfarm("tune", write_t1(kfarm, "[32, 64]", default), "--budget", 1, "--json")
    assert json.loads(done.stdout)["baseline"]["params"]["threads"] == threads
    assert ("not among its Values" in done.stderr) == (default == 48)


@pytest.mark.parametrize(
    "values, message",
    [("__import__('os').listdir()", "is no list"), ("range(10**12)", "the limit"), ("range(1, 9, 0)", "no step of 0")],
)
def test_t1_values_are_parsed_and_never_run(kfarm, values, message):
    error = kfarm("check", write_t1(kfarm, values), status=2).stderr
    assert "problem.json:7: in the values of threads" in error and message in error
