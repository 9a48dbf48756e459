"""How a variant is timed, against tests/e2e/fake_driver.c."""

import json
import statistics

import pytest

from suites import COUNT_PTX, count_suite

pytestmark = pytest.mark.usefixtures("fake_gpu")

COARSE_CLOCK = {"FAKE_UNIT_NS": "1", "FAKE_TICK_NS": "512"}


def timed_suite(kfarm, *times, **keys):
    return count_suite(kfarm, 1, rounds="t", vars={"t": times}, **keys)


def time_one(kfarm, **env):
    [result] = kfarm.results(timed_suite(kfarm, 500), env=env)
    return result


def launches(kfarm):
    return [json.loads(line) for line in (kfarm.folder / "launches").read_text().splitlines()]


@pytest.mark.parametrize("tick_ns", [32, 512, 1024])
def test_a_time_is_finer_than_the_clocks_tick(kfarm, tick_ns):
    times_ns = [3000, 3090, 4920, 5150, 5320, 20300, 60160]
    results = kfarm.results(timed_suite(kfarm, *times_ns), env={**COARSE_CLOCK, "FAKE_TICK_NS": str(tick_ns)})
    assert [result["time_us"] * 1000 for result in results] == pytest.approx(times_ns, rel=0.01)
    assert all(result["time_us"] == pytest.approx(statistics.median(result["samples_us"])) for result in results)


@pytest.mark.parametrize(("slow_ns", "fast_ns"), [(5320, 4920), (4884, 4845)])
def test_a_search_ranks_kernels_that_are_less_than_a_tick_apart(kfarm, slow_ns, fast_ns):
    found = kfarm.json("tune", timed_suite(kfarm, slow_ns, fast_ns), env=COARSE_CLOCK)
    assert found["best"]["params"] == {"t": fast_ns}
    assert found["speedup"]["low"] < slow_ns / fast_ns < found["speedup"]["high"] < 1.02 * found["speedup"]["low"]


def test_a_search_spends_few_launches_on_a_short_kernel_that_trails(kfarm):
    kfarm.json("tune", timed_suite(kfarm, 4920, 6900), env={**COARSE_CLOCK, "FAKE_LOG": "launches"})
    log = [launch["ns"] for launch in launches(kfarm)]
    warm_ups = 2_000_000 // 6144
    assert 0 < log.count(6900) <= 40 + warm_ups and log.count(4920) > 2000


def test_each_of_the_many_launches_finds_its_buffer_restored(kfarm):
    suite = timed_suite(kfarm, 4920)
    reads = "ld.global.u32 %i, [%out];\n    st.global.u32 [%out], %i;"
    kfarm.write("count.ptx", COUNT_PTX.replace("st.global.u32 [%out], 7;", reads))
    kfarm.results(suite, env={**COARSE_CLOCK, "FAKE_LOG": "launches"})
    assert len(launches(kfarm)) > 500 and {launch["found"] for launch in launches(kfarm)} == {0}


def test_an_idle_gpu_is_warmed_up_for_two_milliseconds_and_launches_never_block(kfarm):
    kfarm.results(timed_suite(kfarm, 5), env={"FAKE_LOG": "launches", "CUDA_LAUNCH_BLOCKING": "1"})
    assert sum(launch["ns"] for launch in launches(kfarm)) > 2_000_000
    assert {launch["blocking"] for launch in launches(kfarm)} == {0}


def test_a_result_records_its_clocks(kfarm):
    result = time_one(kfarm)
    figures = [result[key] for key in ("sm_clock_mhz", "memory_clock_mhz", "power_limit_w", "throttled", "disturbed")]
    assert figures == [2000, 2600, 350, False, False]


def test_throttled_samples_are_taken_again(kfarm):
    result = time_one(kfarm, FAKE_HOT="6:30")
    assert (set(result["samples_us"]), result["throttled"]) == ({500}, False)
    assert "taken again" in " ".join(result["remarks"])


@pytest.mark.parametrize(("reasons", "mhz", "cause"), [(0x20, 1900, "heat"), (4, 1000, "power limit"), (4, 1900, None)])
def test_a_gpu_that_stays_throttled_marks_the_time(kfarm, reasons, mhz, cause):
    result = time_one(kfarm, FAKE_HOT=f"0:1000000:{mhz}", FAKE_REASONS=str(reasons))
    assert (result["time_us"], result["sm_clock_mhz"], result["throttled"]) == (1000, mhz, bool(cause))
    assert not cause or cause in " ".join(result["remarks"])


@pytest.mark.parametrize(
    ("processes", "disturbed"), [("2:0:0", True), ("1:1:0", True), ("1:0:2", True), ("1:0:1", False)]
)
def test_programs_that_compute_draw_or_use_mps_disturb_a_time(kfarm, processes, disturbed):
    """Under MPS only its server computes, and kfarm is one of the clients."""
    assert time_one(kfarm, FAKE_PROCESSES=processes)["disturbed"] is disturbed


def test_a_mig_slice_is_named_and_watched_as_one(kfarm):
    result = time_one(kfarm, FAKE_GPUS="8.0/14/A100 MIG 1g.5gb", FAKE_PROCESSES="2")
    assert result["device_uuid"].startswith("MIG-") and result["disturbed"] and result["sm_clock_mhz"] == 2000


def test_a_gpu_that_nvml_cannot_watch_says_so(kfarm):
    result = time_one(kfarm, FAKE_NVML_FAILS="9")
    assert result["disturbed"] is result["throttled"] is result["sm_clock_mhz"] is None
    assert "would go unseen: NVML did not start" in " ".join(result["remarks"])
    assert "would go unseen" in kfarm("doctor", env={"FAKE_NVML_FAILS": "9"}).stdout
