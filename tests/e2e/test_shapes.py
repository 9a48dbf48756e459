"""Cases whose sizes are lists, and a winner for each shape."""

import json
import subprocess

import pytest
from package import kf  # noqa: F401

# ruff: noqa: F811

# One thread fills `ITEMS` elements, with no check of bounds: only variants that divide n are right.
KERNEL = """
extern "C" __global__ void fill(int *y) {
    for (int k = 0; k < ITEMS; k++) y[blockIdx.x * ITEMS + k] = 7;
}
"""
SUITE = """
defaults: {sizes: {m: 1, n: [6, 0x10]}}
cases:
  - name: fill
    source: k.cu
    backend: vendor
    params: {ITEMS: [3, 4], TEXT: '"b"'}
    grid: cdiv(m * n, ITEMS)
    block: 1
    args: [{name: y, type: i32, count: m * n, expect: 7}]
"""
USER = """
#define ITEMS 0
#include "out/shapes.h"
#include <stdio.h>
int main(void) {
    const KfarmShapeWinner *w = kfarm_winner_for(16);
    printf("%lld %lld %s %s %d", kfarm_winner_for(6)->param_ITEMS, w->param_ITEMS, w->param_TEXT, w->folder,
           !kfarm_winner_for(7));
}
"""


def suite(kfarm, text=SUITE):
    kfarm.write("k.cu", KERNEL)
    return kfarm.write("suite.yaml", text)


def test_a_run_has_a_case_for_each_shape(kfarm):
    path = suite(kfarm, SUITE + "    sizes: {m: {gpu: [1000, 2000], sim: 2}}\n")

    def shapes(*options):
        results = kfarm.results(path, "--set", "ITEMS=4", "--no-estimate", *options)
        return [(result["case"], *result["sizes"].values()) for result in results]

    assert shapes("--case", "fill") == [(f"fill@m={m},n={n}", 2, n) for m in (1000, 2000) for n in (6, 16)]
    assert shapes("--set", "n=16", "--case", "*m=2000*") == [("fill@m=2000,n=16", 2, 16)]
    assert "7 is not among them" in kfarm("run", path, "--set", "n=7", status=2).stderr


@pytest.mark.parametrize(
    "values, message",
    [("[]", "from 1 to 4096"), ("[1, 2 * m]", "whole numbers"), ("[4, 4]", "duplicate"), (list(range(4097)), "4096")],
    ids=["empty", "expression", "twice", "many"],
)
def test_a_bad_list_is_refused(kfarm, values, message):
    said = kfarm("check", suite(kfarm, SUITE.replace("[6, 0x10]", str(values))), status=2).stderr
    assert "suite.yaml:" in said and message in said


def test_each_shape_gets_its_winner_in_a_table_for_c_and_python(kfarm):
    assert "fill@n=16" in kfarm("tune", suite(kfarm), "--export", "out").stdout
    table = json.loads((kfarm.folder / "out/shapes.json").read_text())
    assert [(row["shape"], row["params"]["ITEMS"]) for row in table] == [({"n": 6}, 3), ({"n": 16}, 4)]
    assert "#define ITEMS 4" in (kfarm.folder / "out" / table[1]["folder"] / "winner.h").read_text()
    subprocess.run(["cc", "-Wall", "-Werror", kfarm.write("user.c", USER), "-o", kfarm.folder / "user"], check=True)
    assert subprocess.check_output(kfarm.folder / "user", text=True) == '3 4 "b" n=16 1'


def test_a_shape_with_no_winner_fails_the_search_and_leaves_no_table(kfarm):
    kfarm("tune", suite(kfarm), "--export", "out")
    answer = kfarm.json("tune", suite(kfarm, SUITE.replace("[6,", "[5,")), "--export", "out", status=1)
    assert [bool(search["best"]) for search in answer["shapes"]] == [False, True]
    assert not list(kfarm.folder.glob("out/shapes.*"))
    assert kfarm.json("tune", "--resume", answer["shapes"][1]["run"])["best"]["case"] == "fill@n=16"


def test_later_shapes_cost_less_and_start_from_what_was_found(kf):
    result = kf.tune(
        "fill",
        KERNEL,
        args={"y": {"type": "i32", "count": "n", "expect": 7}},
        sizes={"n": [23 * k for k in (1, 29, 31, 37, 41, 43)]},
        params={"ITEMS": range(10, 30)},
        grid="cdiv(n, ITEMS)",
        block=1,
        backend="vendor",
        budget=20,
        progress=False,
    )
    assert [len(search) for search in result.shapes] == [8, 8, 8, 8, 8, 20] and len(result) == 60 and result.ok
    assert [search.best.params["ITEMS"] for search in result.shapes[2:]] == [23] * 4
    assert result.shapes[1].shape == {"n": 23 * 29}
    with pytest.raises(kf.Error, match="each shape has a winner"):
        _ = result.best


def test_a_fixed_argument_cannot_stand_for_a_listed_size(kf):
    with pytest.raises(kf.Error, match="'n' has a list in `sizes`, but the argument is always 6"):
        kf.tune("fill", KERNEL, args={"n": 6}, sizes={"n": [6, 16]}, grid="n", block=1)
