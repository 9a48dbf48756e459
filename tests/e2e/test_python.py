"""The Python package: tune, run, their results, and the readers of what is stored."""

import gc
import json
import os
import select
import signal
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from farm import Farm
from harness import ROOT, wait_for
from package import kf, require_modules  # noqa: F401

# ruff: noqa: F811

SCALE = """
extern "C" __global__ void scale(float *y, const float *x, int n) {
    int i = blockIdx.x * B + threadIdx.x;
    if (i < n) y[B == 16 ? i + 100000 : i] = (B == 128 ? 3 : 2) * x[i];
}
"""
N = 200
X = np.arange(N, dtype=np.float32)
LAUNCH = {"grid": "cdiv(n, B)", "block": "B", "backend": "vendor", "progress": False}


def scale(call, x=X, want=2 * X, source=SCALE, **keys):
    args = {"y": np.zeros(N, np.float32), "x": x, "n": np.int32(N)}
    return call("scale", source, **{"args": args, "expect": {"y": want}, "params": {"B": [64]}, **LAUNCH, **keys})


class Foreign:
    """Another library's array, which offers nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_a_search_gives_its_winner_and_failures_as_rows_and_saves_a_suite(kf, kfarm, capsys):
    require_modules("pandas")
    y = np.zeros(N, np.float32)
    result = scale(kf.tune, args={"y": y, "x": X, "n": N}, params={"B": [32, 64, 128, 16]}, progress=True)
    assert result.best.params["B"] in (32, 64) and result.best.checked_against == "expect" and result.ok
    assert not y.any() and "4/4" in capsys.readouterr().err
    table = result.to_pandas().set_index("B")
    assert table.status.to_dict() == {32: "pass", 64: "pass", 128: "wrong", 16: "fault"}
    assert "y[1]" in table.message[128]

    result.save_suite("suites/scale.yaml")
    statuses = {trial.variant: trial.status for trial in result}
    del result
    gc.collect()
    assert not list((kfarm.folder / "tmp").iterdir())
    assert {row["variant"]: row["status"] for row in kfarm.results("suites/scale.yaml", status=1)} == statuses
    assert [trial.status for trial in kf.run("suites/scale.yaml", set={"B": 64}, progress=False)] == ["pass"]


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
@pytest.mark.parametrize(
    "view",
    [lambda a: a[:400:2], lambda a: a[399:199:-1], lambda a: a.reshape(20, 40)[5:15, 3:23].T],
    ids=["stepped", "reversed", "transposed"],
)
def test_a_strided_array_arrives_in_the_order_of_its_elements(kf, wrap, view):
    x = view(np.arange(800, dtype=np.float32))
    assert scale(kf.run, wrap(x), wrap(2 * x.astype(np.float64))).results[0].status == "pass"


def test_arguments_of_every_kind(kf):
    source = """
    struct P { char tag; double w[2]; };
    __constant__ short table[2];
    extern "C" __global__ void k(double *out, double *alias, const P *p, const bool *flags, const float2 *z,
                                 const int *none, long long big, float f, double d, bool b, const int *made) {
        out[0] = 1;
        alias[0] += p[1].tag + p[1].w[1] + flags[1] + z[0].y + !none + (big >> 40) + f + d + b + table[1] + made[3];
    }"""
    out, records = np.zeros(1), np.array([(0, [0, 0]), (2, [0, 4])], [("tag", "i1"), ("w", "f8", 2)])
    args = {"out": out, "alias": out, "p": records, "flags": np.array([False, True]), "z": np.array([8j], "c8")}
    args |= {"none": None, "big": 16 << 40, "f": 0.5, "d": np.float64(0.25), "b": True}
    args["made"] = {"type": "i32", "count": 4, "fill": "iota"}
    table = np.array([0, 32], ">i2")
    keys = {**LAUNCH, "grid": 1, "block": 1}
    (trial,) = kf.run("k", source, args=args, globals={"table": table}, expect={"alias": 69.75}, **keys)
    assert (trial.status, trial.message) == ("pass", None)


def test_an_empty_array_is_a_null_pointer(kf):
    source = "__global__ void k(int *y, float *none, const float *neither) { *y = !none + !neither; }"
    empty = np.zeros((3, 0), np.float32)
    args = {"y": np.zeros(1, np.int32), "none": empty, "neither": empty}
    (trial,) = kf.run("k", source, args=args, expect={"y": 2, "none": empty}, **{**LAUNCH, "grid": 1, "block": 1})
    assert trial.status == "pass"


def test_with_no_answer_every_array_is_compared_with_the_reference(kf):
    plain = "__global__ void plain(float *y, const float *x, int n) { for (int i = 0; i < n; i++) y[i] = x[i] + x[i]; }"
    reference = {"source": plain, "entry": "plain", "grid": 1, "block": 1}
    result = scale(kf.run, expect=None, params={"B": [128, 64]}, reference=reference)
    assert [(t.status, t.checked_against) for t in result] == [("wrong", "reference"), ("pass", "reference")]
    assert not result.ok


def test_a_source_file_finds_its_headers_and_is_saved_by_its_path(kf, kfarm):
    kfarm.write("my kernels/scale.cu", '#include "near.h"\n#include "far.h"\n')
    kfarm.write("my kernels/near.h", "")
    kfarm.write("include/far.h", SCALE)
    scale(kf.run, source="my kernels/scale.cu", include_dirs=["include"]).save_suite("saved.yaml")
    assert "source: my kernels/scale.cu" in (kfarm.folder / "saved.yaml").read_text()
    assert kfarm.results("saved.yaml")[0]["status"] == "pass"


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"grdi": 1}, "^unknown key 'grdi'.*grid"),
        ({"grid": "cdiv(n, C)"}, "'C'"),
        ({"grid": lambda p: 1}, "expression as text"),
        ({"budget": "many"}, "--budget"),
        ({"source": "absent.cu"}, "no file absent.cu"),
        ({"source": "void f() { nonsense }"}, "nonsense"),
        ({"x": [1, 2]}, "argument 'x': it is a list"),
        ({"x": np.array(["a"])}, "argument 'x': kfarm has no type"),
        ({"args": {"y": X, "x": X.copy(), "n": np.int64(N)}}, "'n'"),
        ({"expect": {"z": X}}, "'z' is to be checked"),
        ({"want": X[:7]}, "7"),
    ],
)
def test_bad_input_raises_with_its_cause(kf, keys, message):
    with pytest.raises(kf.Error, match=message):
        scale(kf.tune, **{"budget": 1, **keys})


def test_a_search_with_no_correct_variant_raises_and_keeps_its_trials(kf):
    with pytest.raises(kf.Error, match=r"(?s)no variant both passed.*wrong, for example \{'B': 64\}") as caught:
        scale(kf.tune, want=X, budget=1)
    assert [trial.status for trial in caught.value.result] == ["wrong"]


def test_stored_runs_and_trends_are_read_back(kf):
    first = scale(kf.run, label="first", db="my.db")
    scale(kf.run, db="my.db")
    assert kf.read_run("first", db="my.db").results == first.results
    assert kf.read_run(db="my.db").run == kf.read_run(np.int64(2), db="my.db").run == 2
    assert sorted(run.run for run in kf.read_runs(db="my.db")) == [1, 2]
    points = kf.read_trends(case="scale", db="my.db")
    assert [(p.run, p.params, p.series) for p in points] == [(n, {"B": 64}, first.results[0].series) for n in (1, 2)]
    assert not kf.read_trends(case="other", db="my.db")
    for read in (kf.read_trends, lambda: kf.read_run(9, db="my.db")):
        with pytest.raises(kf.Error):
            read()
    assert not os.path.exists("kfarm.db")


def test_trends_are_read_from_a_farm_in_pages(kf, kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    url = kfarm.env["KFARM_FARM"]
    for _ in range(2):
        kfarm("run", kfarm.write("k.cu", "__global__ void k() {}"), "--on", "none", "--backend", "vendor")
    points = kf.read_trends(farm=url)
    assert [(point.run, point.case, point.params) for point in points] == [(1, "k.cu:k", {}), (2, "k.cu:k", {})]
    place = {name: points[0][name] for name in ("variant", "arch", "run", "position")}
    with urllib.request.urlopen(f"{url}/api/v1/trends?{urllib.parse.urlencode(place)}") as answer:
        assert [point["run"] for point in json.load(answer)["points"]] == [2]
    assert len(kfarm("trends", "--case", "k.cu:k").stdout.splitlines()) == 3


INTERRUPTED = """
import kfarm, numpy as np
source = '__global__ void k(volatile int *y) { while (B > 2 && !y[1]); y[0] = 1; }'
result = kfarm.tune("k", source, args={"y": np.zeros(2, "i4")}, expect={"y": np.array([1, 0])}, params={"B": [1, 3]},
                    grid=1, block=1, backend="vendor", jobs=1)
print(result.complete, result.best.params)
"""


def test_an_interrupt_keeps_what_was_measured(kf):
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "TQDM_MININTERVAL": "0"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", INTERRUPTED], env=env, **pipes) as process:
        said = b""
        while b"variant/s" not in said and (more := process.stderr.read1()):
            said += more
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=50)
    assert out == b"False {'B': 1}\n", said + err
    assert b"the search is incomplete" in err


@pytest.mark.parametrize(("declared", "value", "said"), [("float", 2, "is a float"), ("int", 2.0, "is an integer")])
def test_a_number_of_the_wrong_kind_is_refused(kf, declared, value, said):
    source = f"__global__ void set(float *y, {declared} a) {{ *y = a; }}"
    with pytest.raises(kf.Error, match=f"'a' is an .32, but parameter 2 of 'set' {said}"):
        kf.run("set", source, args={"y": np.zeros(1, np.float32), "a": value}, grid=1, block=1, progress=False)


def test_expect_must_name_its_outputs(kf):
    with pytest.raises(kf.Error, match="as a dict"):
        scale(kf.run, expect=2 * X)


def test_the_search_ends_and_its_files_go_when_python_is_killed(kf, kfarm):
    script = "import kfarm; kfarm.run('spin', '__global__ void spin(volatile int *y) { while (!*y); }', "
    script += "args={'y': {'type': 'i32', 'count': 1}}, params={'B': range(500)}, grid=1, block=1)"
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    with subprocess.Popen([sys.executable, "-c", script], env=env, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"Run ")
        command = os.pidfd_open(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()))
        process.kill()
    has_ended = select.select([command], [], [], 10)[0]
    if not has_ended:
        signal.pidfd_send_signal(command, signal.SIGKILL)
    os.close(command)
    assert has_ended
    wait_for(lambda: not list((kfarm.folder / "tmp").iterdir()), "the files to go")
