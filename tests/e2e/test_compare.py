"""`kfarm compare` and the changes route."""

import json
import sqlite3
from contextlib import closing

from farm import Farm
from harness import needs_cuda

from suites import SCALE, count_suite, scale_suite

STAGED = SCALE.replace(
    "out[i] = in[i] * FACTOR;", "{ __shared__ volatile float s[64]; s[i % 64] = in[i]; out[i] = s[i % 64]; }"
)
QUICK, SLOW = [100 + i / 16 for i in range(16)], [103 + i / 16 for i in range(16)]


def changes(comparison):
    return [(c["metric"], c["old"], c["new"], c["verdict"], c["stage"]) for c in comparison["changes"]]


@needs_cuda
def test_a_source_change_is_a_regression_one_way_and_an_improvement_the_other(kfarm):
    farm = Farm(kfarm)
    farm.agent("a", on="none")
    kfarm("run", scale_suite(kfarm, grid=None), "--label", "good", "--on", "none")
    kfarm("run", scale_suite(kfarm, STAGED, grid=None), "--on", "none")
    worse = kfarm.json("compare", "good", "latest", status=1)
    assert changes(worse) == [("shared_bytes", 0, 256, "regression", "source")]
    assert worse["summary"] == {"compared": 1, "helped": 0, "hurt": 1, "lost": 0, "gained": 0}
    assert changes(kfarm.json("compare", 2, 1)) == [("shared_bytes", 256, 0, "improvement", "source")]
    assert "more shared memory" in kfarm("compare", 1, 2, status=1).stdout
    assert farm.api("changes") == farm.api("changes?base=good&new=2") == worse


def test_new_and_missing_variants_are_listed(kfarm):
    kfarm("run", count_suite(kfarm, 2, grid=None))
    kfarm("run", count_suite(kfarm, 2, grid=None, vars={"v": [1, 2]}))
    comparison = kfarm.json("compare", 1, 2)
    assert [[item["params"] for item in comparison[key]] for key in ("missing", "added")] == [[{"v": 0}], [{"v": 2}]]
    assert comparison["complete"] and not comparison["changes"]


# What the second of two equal, timed results becomes; then the changes that must be found, or why none is.
RULES = [
    ({"registers": 39}, []),
    ({"registers": 40, "toolchain_hash": "b"}, [("registers", 32, 40, "regression", "ptxas")]),
    ({"registers": 40, "toolchain_hash": "b", "ptx_hash": "b"}, [("registers", 32, 40, "regression", None)]),
    ({"registers": 40, "resources_from": "estimate"}, "estimates"),
    (
        {"spill_loads": 4, "occupancy": 1},
        [("spill_loads", 0, 4, "regression", None), ("occupancy", 0.5, 1, "improvement", None)],
    ),
    ({"status": "wrong"}, [("status", "pass", "wrong", "regression", None)]),
    ({"compile_ms": 1400}, []),
    ({"compile_ms": 1500}, [("compile_ms", 500, 1500, "regression", None)]),
    ({"time_us": 103.5, "samples_us": SLOW}, [("time_us", 100.5, 103.5, "regression", None)]),
    ({"time_us": 101.5, "samples_us": [t + 1 for t in QUICK]}, []),
    ({"time_us": 103.5, "samples_us": [90, 95, 103.5, 110, 120]}, "too noisy"),
    ({"time_us": 103.5, "samples_us": SLOW, "code_hash": "a"}, "the code and the driver are the same"),
    (
        {"time_us": 103.5, "samples_us": SLOW, "code_hash": "a", "driver": "b"},
        [("time_us", 100.5, 103.5, "regression", "driver")],
    ),
    ({"time_us": 103.5, "samples_us": SLOW, "device": "another"}, "the devices differ"),
    ({"time_us": 103.5, "samples_us": None, "time_from": "model"}, "the other estimates"),
]


def test_each_rule(kfarm):
    for _ in range(2):
        kfarm("run", count_suite(kfarm, len(RULES), grid=None))
    first = {"status": "pass", "registers": 32, "occupancy": 0.5, "resources_from": "ptxas", "compile_ms": 500}
    first.update(time_us=100.5, samples_us=QUICK, time_from="gpu", device="gpu", driver="a", code_hash="a")
    with closing(sqlite3.connect(kfarm.folder / "kfarm.db")) as db, db:
        for position, (edit, _) in enumerate(RULES):
            for run, fields in ((1, first), (2, {**first, "code_hash": "b", **edit})):
                for name, value in fields.items():
                    value = json.dumps(value) if isinstance(value, list) else value
                    db.execute(f"UPDATE result SET {name} = ? WHERE run = ? AND position = ?", (value, run, position))
    comparison = kfarm.json("compare", 1, 2, status=1)
    for position, (edit, wanted) in enumerate(RULES):
        own = {"changes": [change for change in comparison["changes"] if change["params"] == {"v": position}]}
        assert changes(own) == ([] if isinstance(wanted, str) else wanted), edit
        assert not isinstance(wanted, str) or wanted in str(comparison["not_compared"])


def test_a_run_that_agents_were_missing_for_is_incomplete_not_clean(kfarm):
    farm = Farm(kfarm)
    farm.agent("a")
    kfarm("run", count_suite(kfarm, 2))
    kfarm("run", "count.yaml", "--tag", "absent", "--wait", 0, status=3)
    comparison = kfarm.json("compare", 1, 2, status=3)
    assert (comparison["complete"], comparison["changes"]) == (False, [])
    assert [item["reason"] for item in comparison["missing"]] == ["not-run"] * 2
