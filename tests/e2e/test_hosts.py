"""Unlike, old, busy and failing GPUs, as tests/e2e/fake_driver.c plays them."""

import shutil
import signal
import time

import pytest
from farm import Farm
from harness import needs_cuda, require, wait_for
from nights import release

from suites import COUNT_PTX, count_suite, statuses, write_suite

pytestmark = pytest.mark.usefixtures("fake_gpu")

H100 = "9.0/132/H100"
OLD_DRIVER = {"FAKE_VERSION": "11080"}


def right_suite(kfarm, variants=2, **keys):
    out = {"name": "out", "type": "u32", "count": keys.pop("count", 1), **keys.pop("out", {"expect": 7})}
    return count_suite(kfarm, variants, args=[out, {"type": "u32", "value": 500}], **keys)


def several_jobs(kfarm):
    return right_suite(kfarm, 70)


def ran_on(results, key="device"):
    assert set(statuses(results)) == {"pass"}
    return {result[key] for result in results}


def detach(kfarm, suite, *args):
    return int(kfarm("run", suite, *args, "--detach").stdout)


def gpus_of(farm, agent):
    return farm.agents()[agent]["gpus"]


@pytest.mark.parametrize("gpus", ["8.9/128/Large,8.9/58/Small", "8.9/58/Large,8.9/128/Large,8.9/128/Twin"])
def test_one_model_serves_a_run(kfarm, gpus):
    results = kfarm.results(several_jobs(kfarm), env={"FAKE_GPUS": gpus})
    assert ran_on(results) == {"Large"} and len(ran_on(results, "device_uuid")) == 1


def test_one_model_serves_a_search_and_its_finals_whichever_agent_joined_first(kfarm):
    farm = Farm(kfarm)
    farm.agent("small", on="gpu", env={"FAKE_GPUS": "8.9/58/Small"})
    farm.agent("large", on="gpu", env={"FAKE_GPUS": "8.9/128/Large"})
    kfarm("tune", several_jobs(kfarm), "--budget", 20)
    assert farm.sql("SELECT DISTINCT device FROM results") == [("Large",)]


def test_a_search_is_not_resumed_on_another_model(kfarm):
    kfarm("tune", right_suite(kfarm, 8), "--budget", 3, env={"FAKE_GPUS": "8.9/58/Small"})
    refused = kfarm("tune", "--resume", 1, "--budget", 6, env={"FAKE_GPUS": "8.9/128/Large"}, status=2)
    assert "the device would differ" in refused.stderr
    kfarm("tune", "--resume", 1, "--budget", 6, env={"FAKE_GPUS": "8.9/58/Small"})


def test_a_run_that_knew_no_gpu_keeps_the_first_model_through_a_restart(kfarm):
    farm = Farm(kfarm)
    run = detach(kfarm, several_jobs(kfarm), "--on", "gpu")
    first = farm.agent("first", on="gpu", env={"FAKE_GPUS": "9.0/114/First", "FAKE_FAILS": "214:0"})
    wait_for(lambda: "set aside" in farm.log("first"), "a job to reach it")
    for process in (first, farm.coordinator):
        process.send_signal(signal.SIGINT)
        process.wait()
    farm.start()
    farm.agent("mixed", on="gpu", env={"FAKE_GPUS": f"{H100},9.0/114/First"})
    assert ran_on(kfarm.json("attach", run)["results"]) == {"First"}


@pytest.mark.parametrize("trouble", [{"FAKE_FAILS": "214:0"}, {"FAKE_FAILS": "719:0", "FAKE_FALLS": "1"}])
def test_after_a_hardware_error_the_job_goes_to_another_gpu(kfarm, trouble):
    results = kfarm.results(several_jobs(kfarm), env={"FAKE_GPUS": f"{H100},{H100}", **trouble})
    [uuid] = ran_on(results, "device_uuid")
    assert uuid.startswith("GPU-0101")


def test_with_no_sound_gpu_the_run_is_incomplete_and_says_why(kfarm):
    results = kfarm.results(right_suite(kfarm), env={"FAKE_FAILS": "220:0"}, status=3)
    assert statuses(results) == ["not-run"] * 2 and "error 220" in results[0]["message"]


def test_a_kernels_own_fault_is_still_its_own(kfarm):
    assert statuses(kfarm.results(right_suite(kfarm), env={"FAKE_FAILS": "700:0"}, status=1)) == ["fault"] * 2


def test_the_drivers_watchdog_is_not_kfarms_timeout(kfarm):
    [result] = kfarm.results(right_suite(kfarm, 1), env={"FAKE_FAILS": "702:0"}, status=1)
    assert result["status"] == "timeout" and "watchdog" in result["message"] and "--timeout" not in result["message"]


def test_a_local_run_waits_for_a_busy_gpu(kfarm):
    kfarm.env["FAKE_BUSY"] = str(busy := kfarm.write("busy", ""))
    assert "it is busy" in kfarm("doctor").stdout
    run = kfarm.start("run", right_suite(kfarm))
    next(line for line in run.stderr if line.startswith("Waiting for") and "it is busy" in line)
    time.sleep(3.5)  # Longer than a local run waits for anything else.
    busy.unlink()
    assert "2 pass" in run.communicate()[0] and run.returncode == 0


@pytest.mark.parametrize(
    ("trouble", "why"),
    [("FAKE_BUSY", "it is busy"), ("FAKE_NOT_READY", "error 802"), ("FAKE_FULL", "holds the memory")],
)
def test_a_farm_says_why_a_gpu_is_aside_and_takes_it_back(kfarm, trouble, why):
    farm, cause = Farm(kfarm), kfarm.write("trouble", "")
    farm.agent("a", on="auto", env={"FAKE_GPUS": H100, "FAKE_PROCESSES": "2", trouble: str(cause)})
    run = detach(kfarm, right_suite(kfarm, count=1 << 20, out={"fill": "constant(7)", "expect": 7}))
    wait_for(lambda: kfarm("status").stdout.count(why) == 2, "the reason, for the run and for the agent")
    cause.unlink()
    assert ran_on(kfarm.json("attach", run)["results"]) == {"H100"}
    assert [gpu["out_of_service"] for gpu in gpus_of(farm, "a")] == [False]


def test_a_kernel_that_would_not_fit_an_empty_gpu_is_at_fault(kfarm):
    env = {"FAKE_FULL": str(kfarm.write("full", "")), "FAKE_PROCESSES": "2"}
    assert statuses(kfarm.results(right_suite(kfarm, 1, count=1 << 28), env=env, status=1)) == ["launch-error"]


def test_a_gpu_that_keeps_coming_back_to_fail_does_not_hold_a_run_for_ever(kfarm):
    """It passes the known-good kernel every time, and rests for less than the run waits."""
    farm = Farm(kfarm)
    farm.agent("a", on="gpu", env={"FAKE_FAILS": "805:0"})
    results = kfarm.results(right_suite(kfarm), "--wait", 4.5, status=3)
    assert statuses(results) == ["not-run"] * 2 and "error 805" in results[0]["message"]


@needs_cuda
def test_a_host_with_an_old_driver_gets_no_job_and_is_named(kfarm):
    farm = Farm(kfarm)
    farm.agent("old", on="gpu", env=OLD_DRIVER)
    farm.agent("new", on="gpu")
    assert ran_on(kfarm.results(several_jobs(kfarm)), "agent") == {"new"}
    assert "old: the Fake gets no jobs of cuda-" in kfarm("status").stdout
    assert "its driver supports CUDA 11.8, which is too old" in kfarm("doctor", env=OLD_DRIVER).stdout
    results = kfarm.results("count.yaml", "--db", "local.db", "--wait", 0, env=OLD_DRIVER, status=3)
    assert set(statuses(results)) == {"not-run"} and "upgrade the driver" in results[0]["message"]


def test_a_lost_gpu_hides_no_other(kfarm):
    kfarm.env["FAKE_GPUS"] = f"lost,{H100},lost,{H100}"
    assert ran_on(kfarm.results(right_suite(kfarm))) == {"H100"}
    found = kfarm.json("doctor")
    assert [gpu["name"] for gpu in found["gpus"]] == ["GPU 0", "H100", "GPU 2", "H100"]
    assert "The GPU 2 cannot be used: it does not answer: error 999." in found["missing"]


@pytest.mark.parametrize(("env", "why"), [({"FAKE_GPUS": "lost"}, "error 999"), ({"FAKE_NOT_READY": "."}, "error 802")])
def test_an_unusable_gpu_is_no_reason_to_simulate(kfarm, env, why):
    results = kfarm.results(right_suite(kfarm), "--wait", 0, env=env, status=3)
    assert statuses(results) == ["not-run"] * 2 and why in results[0]["message"]
    assert ran_on(kfarm.results("count.yaml", "--on", "sim", env=env)) == {"sim"}


@needs_cuda
def test_a_gpu_that_the_toolchain_lacks_is_passed_over_or_leaves_the_run_incomplete(kfarm):
    assert ran_on(kfarm.results(right_suite(kfarm), env={"FAKE_GPUS": f"3.0/200/Old,{H100}"})) == {"H100"}
    compiled_only = {"name": "idle", "source": "count.ptx", "backend": "vendor"}
    for suite in ("count.yaml", write_suite(kfarm, compiled_only)):
        results = kfarm.results(suite, env={"FAKE_GPUS": "20.0/80/New"}, status=3)
        assert set(statuses(results)) == {"not-run"} and "lacks sm_200" in results[0]["message"]


@needs_cuda
def test_code_for_an_earlier_minor_version_runs_but_its_own_gpu_comes_first(kfarm):
    suite = right_suite(kfarm)
    assert ran_on(kfarm.results(suite, "--arch", "sm_86", env={"FAKE_GPUS": "8.9/128/Ada"})) == {"Ada"}
    assert ran_on(kfarm.results(suite, "--arch", "sm_86", env={"FAKE_GPUS": "8.9/128/Ada,8.6/84/Own"})) == {"Own"}
    assert ran_on(kfarm.results(suite, env={"FAKE_GPUS": "9.5/100/Newer"}), "arch") == {"sm_90"}
    refused = kfarm("run", suite, "--arch", "sm_89", "--on", "gpu", env={"FAKE_GPUS": "8.6/84/Own"}, status=3)
    assert "no GPU of this machine runs sm_89" in refused.stderr


def test_kfarms_own_kernels_load_on_a_gpu_before_volta(kfarm):
    gpus = kfarm.json("doctor", env={"FAKE_GPUS": "6.1/28/Pascal,3.7/13/Kepler"})["gpus"]
    assert "problem" not in gpus[0] and "need sm_50 or later" in gpus[1]["problem"]


@needs_cuda
@pytest.mark.parametrize("on", ["gpu", "sim"])
def test_ptx_for_sm_90a_is_built_for_that(kfarm, on):
    suite = right_suite(kfarm)
    kfarm.write("count.ptx", "// .target sm_80\n" + COUNT_PTX.replace("7.0", "8.0").replace("sm_70", "sm_90a"))
    assert ran_on(kfarm.results(suite, "--on", on, env={"FAKE_GPUS": H100}), "arch") == {"sm_90a"}


@needs_cuda
def test_barriers_limit_occupancy(kfarm):
    kfarm.write("four.ptx", COUNT_PTX.replace("ret;", "bar.sync 3, 32;\n    ret;"))
    suite = write_suite(kfarm, {"name": "count", "source": "four.ptx", "backend": "vendor", "block": 32})
    results = kfarm.results(suite, "--on", "none", "--arch", "sm_89", "--arch", "sm_90")
    assert [result["occupancy"] for result in results] == [24 / 48, 16 / 64]


@needs_cuda
@pytest.mark.parametrize("spare", ["clang", "12.6"])
@pytest.mark.parametrize("on", ["sim", "gpu"])
def test_the_default_toolchain_is_the_newest_with_ptxas_whichever_agent_joined_first(kfarm, on, spare):
    require(shutil.which("clang"), "clang")
    farm = Farm(kfarm)
    farm.agent("a", "--toolchain", spare if spare == "clang" else release(spare), on=on)
    farm.agent("b", on=on)
    assert [result["agent"] for result in kfarm.results(count_suite(kfarm, 1), "--on", on)] == ["b"]


def test_an_architecture_whose_limits_are_unknown_is_warned_of(kfarm):
    require(shutil.which("clang"), "clang")
    kfarm.write("idle.cu", 'extern "C" __global__ void idle() {}')
    suite = write_suite(kfarm, {"name": "idle", "source": "idle.cu", "backend": "vendor", "block": 32})
    [result] = kfarm.results(suite, "--on", "none", "--arch", "sm_35", "--toolchain", "clang")
    assert result["occupancy"] is None and "does not know the limits of sm_35" in result["warning"]
