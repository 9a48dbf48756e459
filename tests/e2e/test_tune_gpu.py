"""What `kfarm tune` does only on a GPU, against tests/e2e/fake_driver.c, where a kernel takes `rounds` us."""

import pytest
from farm import Farm
from harness import needs_cuda

from suites import count_suite

pytestmark = pytest.mark.usefixtures("fake_gpu")


def tune(kfarm, *times_us):
    return kfarm.json("tune", count_suite(kfarm, 1, rounds="us", vars={"us": times_us}), "--on", "gpu", "--jobs", 1)


def test_a_clear_loser_gets_three_samples_and_the_driver_starts_once(kfarm):
    tune(kfarm, 400, 100, 120, 130, 900)
    results = kfarm.json("export", 1)["results"]
    assert {r["time_us"]: len(r["samples_us"]) for r in results} == {400: 16, 100: 16, 120: 16, 130: 3, 900: 3}
    assert {r["time_us"] for r in results if "stopped early" in " ".join(r["remarks"])} == {130, 900}
    assert len(set((kfarm.folder / "driver.log").read_text().split())) == 1


def test_the_finals_unseat_a_lucky_variant_and_one_that_fails_again(kfarm):
    found = tune(kfarm, 2000, 1001, 1012, 1020, 1030, 1040)
    assert found["best"]["params"] == {"us": 1020}
    assert [finalist["time_us"] for finalist in found["finalists"]] == [1020, 1030, 2002]
    speedup = found["speedup"]
    assert speedup["low"] < 2000 / 1020 < speedup["high"] < 1.011 * speedup["low"] and not speedup["within_noise"]
    finals = kfarm.json("export", "2")["results"]
    assert len(finals) == 5 * 4 and all(r["baseline_time_us"] == 2000 for r in finals)


def test_the_finals_go_on_until_a_winner_has_stood_them(kfarm):
    flaky = list(range(1002, 1092, 10))
    found = tune(kfarm, 9000, *flaky, 1500)
    assert found["best"]["params"] == {"us": 1500} and found["speedup"]["low"] > 5
    assert sorted(failed["params"]["us"] for failed in found["failed_finalists"]) == flaky


def test_no_winner_is_exported_if_all_fail_the_finals(kfarm):
    suite = count_suite(kfarm, 1, rounds="us", vars={"us": [1002, 1012]})
    suite_text = (kfarm.folder / suite).read_text()
    kfarm.write(suite, suite_text.replace('"output": true', '"expect": 7'))
    assert kfarm.json("tune", suite, "--on", "gpu", "--jobs", 1, "--export", "tuned", status=1)["best"] is None
    assert not list(kfarm.folder.glob("tuned/*"))


def test_a_gain_within_the_interval_is_called_noise(kfarm):
    assert tune(kfarm, 1000, 997)["speedup"]["within_noise"]


@needs_cuda
@pytest.mark.parametrize("where", ["here", "farm"])
def test_previews_spend_the_budget_on_distinct_code_and_leave_no_trace(kfarm, where):
    """`twin` changes nothing, so there are only eight things to measure."""
    suite = count_suite(kfarm, 1, rounds="us", vars={"us": list(range(900, 100, -100)), "twin": list(range(4))})
    if where == "farm":
        Farm(kfarm).agent("gpu", on="gpu")
    found = kfarm.json("tune", suite, "--budget", 10)
    results = kfarm.json("export", 1)["results"]
    assert found["evaluations"] == len(results) == 10 and {r["time_from"] for r in results} == {"gpu"}
    assert len({r["time_us"] for r in results}) == 8
    if where == "here":
        plain = kfarm.json("tune", suite, "--budget", 10, "--no-previews")
        assert len({r["time_us"] for r in kfarm.json("export", plain["run"])["results"]}) < 8
        assert kfarm.json("tune", "--resume", 1, "--budget", 31)["evaluations"] == 31


@needs_cuda
def test_more_batches_do_not_run_the_baseline_more_often(kfarm):
    suite = count_suite(kfarm, 1, rounds="us", vars={"us": list(range(100, 1300, 100))})
    loads = []
    for batch in (1, 12):
        kfarm.env["FAKE_LOADS"] = str(kfarm.folder / f"loads-{batch}")
        options = ("--on", "gpu", "--jobs", 1, "--batch", batch, "--strategy", "random", "--db", f"{batch}.db")
        kfarm("tune", suite, *options)
        assert {r["baseline_time_us"] for r in kfarm.json("export", 1, "--db", f"{batch}.db")["results"]} == {100}
        loads.append(len((kfarm.folder / f"loads-{batch}").read_text().split()))
    assert loads[0] == loads[1]
