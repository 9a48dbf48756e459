"""The keys for real code, on the simulator: globals, structs, aliases, textures, rivals and lists of launches."""

import json
import re
import subprocess

import examples
import numpy as np
import pytest
import textures
from farm import Farm
from harness import ROOT, needs_cuda

from suites import count_suite, statuses, write_suite

pytestmark = needs_cuda

KERNELS = ROOT / "tests/kernels"
QUICKLY = ("--on", "sim", "--no-estimate")
NUMBER = {"name": "number", "type": "i32", "count": 1, "output": True}


def case(entry, *args, **keys):
    return {"name": entry, "source": str(KERNELS / "keys.cu"), "grid": 1, "block": 1, "args": args, **keys}


def test_the_examples_pass(kfarm):
    examples.assert_all_pass(kfarm.results(*examples.EXAMPLES, *QUICKLY, "--backend", "vendor"))


def test_a_bug_in_each_example_is_caught(kfarm):
    suites = examples.plant_bugs(kfarm.folder)
    examples.assert_bugs_are_caught(kfarm.results(*suites, *QUICKLY, "--backend", "vendor", status=1))


def test_each_key_reaches_the_kernel_through_a_farm_even_when_specialised(kfarm):
    Farm(kfarm).agent("one")
    assert set(statuses(kfarm.results(KERNELS / "keys.yaml", *QUICKLY))) == {"pass"}


def test_texture_fetches_give_the_bits_that_an_h100_gave(kfarm):
    suite = textures.write_replay(kfarm.folder, np.load(textures.RECORDING))
    assert set(statuses(kfarm.results(suite, *QUICKLY))) == {"pass"}


def test_a_change_of_block_size_compiles_nothing(kfarm):
    kfarm.use_empty_cache()
    suite = examples.FOLDER / "templated.yaml"
    first, second = (
        kfarm.results(suite, *QUICKLY, "--backend", "vendor", "--set", "T=f64", "--set", f"threads={threads}")[0]
        for threads in (64, 256)
    )
    assert (first["block"][0], second["block"][0]) == (64, 256)
    assert first["compile_ms"] > 0 and second["compile_ms"] is None


@pytest.mark.parametrize(
    "entry, texture, words",
    [
        ("add_texel_2d", {"type": "f32", "count": 4}, "is no texture object"),
        ("add_texel_2d", {"type": "i32", "texture": {"dims": [2, 2]}}, "a fetch of floats from the texture 'in'"),
        ("add_texel_1d", {"type": "f32", "texture": {"dims": [2, 2]}}, "a 1-D fetch from the 2-D texture 'in'"),
    ],
)
def test_a_fetch_that_does_not_suit_its_texture_is_explained(kfarm, entry, texture, words):
    suite = write_suite(kfarm, case(entry, NUMBER, {"name": "in", **texture}, backend="vendor"))
    assert words in kfarm.results(suite, *QUICKLY, status=1)[0]["message"]


@pytest.mark.parametrize(
    "variable, words",
    [({"name": "remote"}, "add 'pointer: true'"), ({"name": "tallies", "pointer": True}, "so it is no pointer")],
)
def test_a_pointer_and_an_array_are_not_mistaken_for_each_other(kfarm, variable, words):
    suite = write_suite(kfarm, case("by_variable", NUMBER, globals=[{**variable, "type": "i32", "count": 3}]))
    assert words in kfarm("check", suite, status=2).stderr


def test_a_global_that_nothing_sets_draws_a_warning(kfarm):
    suite = write_suite(kfarm, case("from_constant", {**NUMBER, "type": "f64"}, backend="vendor"))
    assert "the global 'settings' is read, but has no initialiser" in kfarm.results(suite, *QUICKLY)[0]["warning"]


@pytest.mark.parametrize(
    "keys, expect, exit_status, status, expected",
    [
        ({"archs": ["sm_80"]}, 8, 3, "skipped", False),
        ({"xfail": {"arch": "sm_90", "reason": "known"}}, 8, 0, "wrong", True),
        ({"xfail": {"arch": "sm_80", "reason": "known"}}, 8, 1, "wrong", False),
        ({"xfail": "known"}, 7, 0, "pass", False),
        ({"cooperative": True, "grid": "33 * sm_count"}, 7, 1, "launch-error", False),
    ],
)
def test_marks_and_limits_decide_the_verdict(kfarm, keys, expect, exit_status, status, expected):
    args = [{"type": "u32", "count": 1, "expect": expect}, {"type": "u32", "value": 1}]
    (result,) = kfarm.results(count_suite(kfarm, 1, args=args, **keys), *QUICKLY, "--arch", "sm_90", status=exit_status)
    assert (result["status"], result["expected"]) == (status, expected)
    assert ("passes again" in (result["warning"] or "")) == (status == "pass")


SEVERAL = case(
    "divide",
    NUMBER,
    {"name": "span", "fields": [{"same_as": "number"}, {"type": "i32", "value": 2}]},
    launches=[
        {"entry": "append_length", "setup": True, "args": ["span"]},
        {"for": {"i": [1, 3]}, "block": "i", "args": ["number", {"name": "divisor", "type": "i32", "value": 5}]},
    ],
    backend="embedded",
    passes={"specialize": "on"},
)

HOST = """
#include "out/winner.h"
static int holds(const KfarmKernel *kernel, unsigned threads, void *first, int divisor)
{
    return kfarm_assumptions_hold(kernel, kernel->grid, (unsigned[]){threads, 1, 1}, 0, (void *[]){first, &divisor});
}
int main(void)
{
    const KfarmKernel *const *list = kfarm_winner_launches;
    uint64_t number = 4100, span[2] = {0, 2};

    return !(list[1] == &kfarm_winner && !list[2] && !strcmp(list[0]->symbol, "append_length") &&
             list[0]->args[0].size == sizeof span && holds(list[0], 1, span, 0) && !holds(list[0], 2, span, 0) &&
             holds(list[1], 2, &number, 5) && !holds(list[1], 2, &number, 6));
}
"""


def test_an_export_assumes_only_what_holds_at_every_launch(kfarm):
    stale = kfarm.write("out/example.c", "")
    kfarm("tune", write_suite(kfarm, SEVERAL), "--on", "sim", "--objective", "registers", "--export", "out")
    assumptions = json.loads((kfarm.folder / "out/winner.json").read_text())["assumptions"]
    assert [text for text in assumptions if text.startswith("divide:")] == [
        "divide: grid = 1, 1, 1",
        "divide: divisor = 5",
    ]
    assert not stale.exists()
    subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", kfarm.write("host.c", HOST)], cwd=kfarm.folder, check=True)
    subprocess.run([kfarm.folder / "a.out"], check=True)


def test_compile_gives_each_launched_kernel_its_own_facts(kfarm):
    explained = kfarm("compile", write_suite(kfarm, SEVERAL), "--explain")
    assert "divide: specialize: applied" in explained.stderr and "append_length: specialize: " in explained.stderr
    assert re.search(r"div.s32 .*, 5;", explained.stdout)
    alone = kfarm("compile", "suite.yaml", "--entry", "append_length")
    assert not re.search(r"div.s32 .*, 5;", alone.stdout)
