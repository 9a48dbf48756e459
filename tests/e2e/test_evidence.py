"""A run, a check or a search is green only on evidence."""

import numpy
import pytest

from suites import SCALE, scale_suite, statuses, write_suite

PLAIN = SCALE.replace("scale(", "plain(")
RELU = """
extern "C" __global__ void relu(float *out, const float *x, int n)
{
    if (threadIdx.x < n && (!SKIPS || x[threadIdx.x] > 0)) out[threadIdx.x] = fmaxf(x[threadIdx.x], 0);
}
"""


@pytest.mark.parametrize("broken, failure", [("oops", "compile-error"), ("out[i + 1000]", "fault")])
def test_a_reference_that_fails_fails_its_variants(kfarm, broken, failure):
    kfarm.write("plain.cu", f"#define FACTOR {broken}\n{PLAIN}")
    suite = scale_suite(kfarm, params={"FACTOR": 3}, reference={"source": "plain.cu", "entry": "plain"})
    (result,) = kfarm.results(suite, status=1)
    assert result["status"] == failure and "the reference failed" in result["message"]
    kfarm("tune", suite, "--export", "tuned", status=1)
    assert not list(kfarm.folder.glob("tuned/*"))


def test_a_baseline_that_fails_outside_the_run_is_not_green(kfarm):
    suite = scale_suite(kfarm, params={"FACTOR": ["oops", 2]}, baseline={"FACTOR": "oops"})
    assert "the baseline failed" in kfarm.json("run", suite, "--set", "FACTOR=2", status=3)["reason"]


def test_a_run_that_builds_nothing_is_incomplete(kfarm):
    run = kfarm.json("run", scale_suite(kfarm, archs=["sm_80"]), "--arch", "sm_90", status=3)
    assert run["verdict"] == "incomplete" and "nothing was built" in run["reason"]


def test_check_fails_on_a_source_that_does_not_compile(kfarm):
    answer = kfarm.json("check", scale_suite(kfarm, "#error broken"), status=1)
    assert answer["verdict"] != "clean" and "broken" in answer["message"]
    assert "Not valid" in kfarm("check", "suite.yaml", status=1).stdout
    kfarm("check", scale_suite(kfarm, "#error broken", xfail=True))
    assert kfarm.json("check", scale_suite(kfarm))["verdict"] == "clean"


@pytest.mark.parametrize("factor, warned", [("sqrtf(-1.0f - n)", True), ("(i ? 2 : sqrtf(-1.0f - n))", False)])
def test_outputs_that_are_nearly_all_nan_draw_a_warning(kfarm, factor, warned):
    results = kfarm.results(scale_suite(kfarm, SCALE.replace("* FACTOR", f"* {factor}"), backend=None))
    assert ["NaN" in (result["warning"] or "") for result in results] == [warned, warned]


@pytest.mark.parametrize("n", [64, 40], ids=["whole", "ragged"])
def test_a_variant_that_leaves_zeros_unwritten_draws_a_warning(kfarm, n):
    kfarm.write("relu.cu", RELU)
    args = [
        {"name": "out", "type": "f32", "count": 64, "output": True},
        {"name": "x", "type": "f32", "count": 64, "fill": "uniform(-1, 1)"},
        {"name": "n", "type": "i32", "value": n},
    ]
    case = {"name": "relu", "source": "relu.cu", "backend": "vendor", "grid": 1, "block": 64, "args": args}
    results = kfarm.results(write_suite(kfarm, {**case, "params": {"SKIPS": [0, "false", 1]}}))
    assert statuses(results) == ["unchecked", "pass", "pass"]
    assert ["give it a fill" in (result["warning"] or "") for result in results] == [False, False, True]
    args[0]["fill"] = "zeros"
    assert not any(r["warning"] for r in kfarm.results(write_suite(kfarm, {**case, "params": {"SKIPS": [0, 1]}})))


@pytest.mark.parametrize("check", [{"expect": "answer.npy"}, {"output": True}], ids=["expect", "baseline"])
def test_no_variant_wins_because_its_output_already_held_the_answer(kfarm, check):
    kfarm.write("k.cu", "__global__ void k(float *y, float *x) { for (int i = 0; i < DONE; i++) y[i] = 2 * x[i]; }")
    answer = 2 * numpy.arange(64, dtype="f4")
    for name, array in {"x": answer / 2, "answer": answer, "stale": answer * 1.000001}.items():
        numpy.save(kfarm.folder / f"{name}.npy", array.astype("f4"))
    args = [
        {"name": "y", "type": "f32", "file": "stale.npy", **check},
        {"name": "x", "type": "f32", "file": "x.npy", "expect": "x.npy"},
    ]
    case = {"name": "k", "source": "k.cu", "backend": "vendor", "grid": 1, "block": 1, "args": args}
    suite = write_suite(kfarm, {**case, "params": {"DONE": [64, 8, 0]}, "tolerance": {"rtol": 1e-4}})
    search = kfarm.json("tune", suite)
    assert search["best"]["params"] == {"DONE": 64}
    wrong = [result for result in kfarm.json("export", search["run"])["results"] if result["status"] == "wrong"]
    assert len(wrong) == 2 and "held the answer" in wrong[0]["message"]


def twins(kfarm, body, element, dtype, count):
    kfarm.write("k.cu", f'extern "C" __global__ void k({element} *out) {{ int i = threadIdx.x; {body} }}')
    args = [{"name": "out", "type": dtype, "count": count, "output": True}]
    case = {"name": "k", "source": "k.cu", "backend": "vendor", "grid": 1, "block": 256, "args": args}
    return [
        result["warning"] or "" for result in kfarm.results(write_suite(kfarm, {**case, "params": {"BUG": [0, 1]}}))
    ]


@pytest.mark.parametrize(
    "body, element, dtype, left",
    [("if (i || !BUG) out[i] = i;", "int", "i32", 4), ("if (i % 2 || !BUG) out[i] = i % 2;", "char", "i8", 128)],
    ids=["one element", "every other byte"],
)
def test_however_little_is_left_unwritten(kfarm, body, element, dtype, left):
    baseline, variant = twins(kfarm, body, element, dtype, 256)
    assert not baseline and f"leaves {left} bytes" in variant


@pytest.mark.parametrize("value, warned", [("sqrtf(-1.0f - i)", True), ("-1.0f / (i > 999)", False)])
def test_padding_does_not_hide_that_all_is_nan(kfarm, value, warned):
    assert ("NaN" in twins(kfarm, f"out[i] = {value};", "float", "f32", 512)[0]) == warned
