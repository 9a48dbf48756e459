"""`kfarm capture`, on programs that run over the stand-in driver."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import programs
import pytest
import yaml
from harness import PROGRAM, PTXAS, needs_cuda, wait_for
from programs import words


def capture(kfarm, stand_in, *arguments, options=(), **ptx):
    done = kfarm("capture", "-o", "out", *options, *words(stand_in, *arguments, **ptx))
    assert done.stdout == f"{arguments[0]} right\n"
    path = kfarm.folder / "out/suite.yaml"
    return done.stderr, yaml.safe_load(path.read_text())["cases"] if path.exists() else None


def replays(kfarm):
    return [result["status"] for result in kfarm.results("out/suite.yaml", "--on", "sim", "--backend", "vendor")]


@pytest.mark.parametrize(
    ("scenario", "launches"), [("steps", 4), ("library", 4), ("twice", 8), ("threads", 8), ("children", 8), ("gpus", 4)]
)
def test_every_way_of_launching_is_seen_and_replays(kfarm, stand_in, scenario, launches):
    _, (case,) = capture(kfarm, stand_in, scenario)
    assert (case["entry"], case["captured"]["launches"], case["block"]) == ("mix", launches, [64, 1, 1])
    assert [variable["name"] for variable in case["globals"]] == ["weights", "blocks_run"]
    numbers = [case["args"][2], *case["args"][3]["fields"]]
    assert [number.get("varies", False) for number in numbers] == [False, True, False, False]
    assert replays(kfarm) == ["pass"]


def test_each_shape_is_a_case_and_the_data_is_private_and_stored_once(kfarm, stand_in):
    _, cases = capture(kfarm, stand_in, "steps", "block")
    assert [(case["name"], case["block"][0], case["captured"]["gpu_us"]) for case in cases] == [
        ("mix", 64, pytest.approx(4 * 256, rel=0.01)),
        ("mix-2", 32, pytest.approx(128, rel=0.01)),
    ]
    assert cases[0]["args"][1]["file"] == cases[1]["args"][1]["file"] == cases[1]["args"][1]["expect"]
    assert sorted(path.name for path in (kfarm.folder / "out").iterdir()) == ["data", "suite.yaml"]
    for path in (kfarm.folder / "out", *(kfarm.folder / "out").rglob("*")):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path


def test_a_first_launch_that_does_little_gives_way_to_a_later_one(kfarm, stand_in):
    kfarm.env["STAND_IN_WORK"] = "3"
    _, (case,) = capture(kfarm, stand_in, "steps")
    assert case["args"][3]["fields"][0]["value"] == 2 and replays(kfarm) == ["pass"]


def test_a_grid_that_comes_once_is_saved_if_it_is_far_larger(kfarm, stand_in):
    assert [case["grid"][0] for case in capture(kfarm, stand_in, "growing")[1]] == [100, 3, 2]


def test_pointers_are_followed_and_nothing_else_is_saved(kfarm, stand_in):
    _, (case,) = capture(kfarm, stand_in, "pointers")
    assert [field["offset"] for field in case["args"][0]["fields"]] == [16, 512]
    assert len(case["buffers"]) == 3 and replays(kfarm) == ["pass"]
    assert not any((77).to_bytes(8, "little") in path.read_bytes() for path in kfarm.folder.glob("out/data/*.npy"))


@pytest.mark.parametrize(("change", "launches"), [("", [5, 2]), ("early", [3, 4]), ("disabled", None)])
def test_a_graph_is_stepped_only_while_its_clone_is_true_to_it(kfarm, stand_in, change, launches):
    said, cases = capture(kfarm, stand_in, "graph", change)
    if launches:
        assert cases[0]["captured"]["launches"] == launches[0] and set(replays(kfarm)) == {"pass"}
        assert len(cases) == (2 if change else 1)
    else:
        assert not cases and "its graph was updated" in said


@pytest.mark.parametrize("scenario", ["steps", "graph"])
def test_a_launch_is_saved_with_its_cluster(kfarm, stand_in, scenario):
    _, (case,) = capture(
        kfarm, stand_in, scenario, "always-cluster", ptx=kfarm.write("pairs.ptx", programs.PTX_FOR_PAIRS)
    )
    assert case["cluster"] == [2, 1, 1] and replays(kfarm) == ["pass"]


APPENDS = ("mov.u32 %slot, %i;", "atom.global.add.u32 %slot, [%at], 1;")
SWAPS = (
    "mov.u32 %slot, %i;",
    "atom.global.exch.b32 %slot, [%at], %i; mad.lo.u32 %i, %slot, 9, %i; mov.u32 %slot, %tid.x;",
)


@pytest.mark.parametrize(
    ("edit", "keys", "said"),
    [
        (("", ""), {"expect"}, "within a tolerance"),
        (APPENDS, {"expect", "check"}, "whatever its order"),
        (SWAPS, set(), "cannot be checked"),
    ],
)
def test_a_kernel_with_atomics_is_checked_as_closely_as_their_order_allows(kfarm, stand_in, edit, keys, said):
    ptx = programs.PTX.with_name("atomics.ptx").read_text().replace(*edit)
    kfarm.env["STAND_IN_PTX"] = ptx.replace("mov.u32 %i, %tid.x;", "mov.u32 %i, %tid.x; sub.u32 %i, 255, %i;")
    words_said, (case,) = capture(kfarm, stand_in, "atomics", ptx=kfarm.write("k.ptx", ptx))
    total, listed = case["args"]
    assert said in words_said and listed.keys() & {"expect", "check", "tolerance"} == keys
    assert total["type"] == "f32" and 0 < total["tolerance"]["atol"] < 1e-3 and replays(kfarm) == ["pass"]
    assert case["passes"]["coarsen"] is False
    (tuned,) = kfarm.json("tune", "out/suite.yaml", "--budget", 4, "--export", "plan")["cases"]
    assert ("not tuned" in (tuned["note"] or "")) == (not keys)
    (source,) = kfarm.folder.glob("out/data/*.ptx")
    source.write_text(source.read_text().replace("0f3F800000", "0f3F810000"))
    assert kfarm.results("out/suite.yaml", "--on", "sim", "--backend", "vendor", status=1)[0]["status"] == "wrong"


def test_a_launch_that_does_not_replay_is_reported_and_left_out(kfarm, stand_in):
    said, cases = capture(kfarm, stand_in, "unstable")
    assert [case["name"] for case in cases] == ["mix"]
    assert "hide: it was left out: its replay gave other bits" in said


def test_a_kernel_with_state_that_cannot_be_saved_is_refused(kfarm, stand_in):
    ptx = programs.PTX.read_text().replace(
        ".visible .entry hide", ".extern .func free(.param .b64 at);\n.visible .entry hide"
    )
    ptx = ptx.replace("not.b64", "bra ON; {.param .b64 p; call free, (p);}\nON: not.b64")
    said, cases = capture(kfarm, stand_in, "unstable", ptx=kfarm.write("heap.ptx", ptx))
    assert len(cases) == 1 and "it calls free, whose state kfarm cannot save" in said


@pytest.mark.parametrize(
    ("options", "tried"), [(["--top", 1], "mix"), (["--kernel", "h*"], "hide"), (["--skip", "m?x"], "hide")]
)
def test_kernels_are_chosen(kfarm, stand_in, options, tried):
    said, cases = capture(kfarm, stand_in, "unstable", options=options)
    assert (bool(cases), "hide: it was left out" in said) == (tried == "mix", tried == "hide")


def test_streams_status_and_environment_pass_through(kfarm):
    script = 'read line; echo "$line $LD_PRELOAD"; echo noise >&2; exit 7'
    with kfarm.write("input", "typed\n").open() as typed:
        done = kfarm("capture", "-o", "out", "--", "sh", "-c", script, status=7, stdin=typed)
    assert done.stdout == f"typed {PROGRAM.with_name('libkfarm-preload.so')}\n"
    assert done.stderr.startswith("noise\nkfarm: the program launched no kernel")
    assert not list((kfarm.folder / "out").iterdir())
    assert "cannot run ./absent" in kfarm("capture", "-o", "out", "--", "./absent", status=127).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_capture_leaves_no_suite_and_keeps_the_last(kfarm, stand_in, number):
    capture(kfarm, stand_in, "steps")
    _, *program = words(stand_in, "pointers")
    process = kfarm.start("capture", "-o", "out", "--", "sh", "-c", '"$@"; touch ran; exec sleep 60', "sh", *program)
    wait_for((kfarm.folder / "ran").exists, "the launches")
    assert "another capture" in kfarm("capture", "-o", "out", "--", "true", status=2).stderr
    process.send_signal(number)
    process.communicate(timeout=30)
    assert process.returncode == -number and not (kfarm.folder / "out/suite.yaml").exists()
    assert kfarm.results("out/previous.yaml", "--on", "sim", "--backend", "vendor")[0]["status"] == "pass"
    assert capture(kfarm, stand_in, "pointers")[1] and not (kfarm.folder / "out/.records").exists()


def test_a_signal_that_the_program_handles_reaches_it(kfarm):
    script = 'trap "exit 5" USR1; touch ready; while :; do sleep 0.02; done'
    process = kfarm.start("capture", "-o", "out", "--", "sh", "-c", script)
    wait_for((kfarm.folder / "ready").exists, "the trap")
    process.send_signal(signal.SIGUSR1)
    assert process.wait(timeout=30) == 5


@pytest.mark.parametrize("name", ["suite.yaml", "notes.txt"])
def test_a_folder_with_other_files_is_left_alone(kfarm, name):
    mine = kfarm.write(f"out/{name}", "cases: []\n")
    assert "no capture's" in kfarm("capture", "-o", "out", "--", "touch", "ran", status=2).stderr
    assert mine.read_text() == "cases: []\n" and not (kfarm.folder / "ran").exists()


def test_the_library_needs_only_libc_and_fakes_no_driver():
    library = PROGRAM.with_name("libkfarm-preload.so")
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    assert [line.split("[")[1] for line in dynamic.splitlines() if "NEEDED" in line] == ["libc.so.6]"]
    probe = "import ctypes; print(hasattr(ctypes.CDLL(None), 'cuLaunchKernel'), hasattr(ctypes.CDLL(None), 'puts'))"
    env = {**os.environ, "LD_PRELOAD": str(library)}
    assert subprocess.check_output(["/usr/bin/python3", "-c", probe], env=env, text=True) == "False True\n"


def test_a_suite_takes_the_next_build_and_keeps_its_data(kfarm, stand_in):
    _, (old,) = capture(kfarm, stand_in, "steps")
    suite = kfarm.folder / "out/suite.yaml"
    suite.write_text(suite.read_text() + "    limits: {registers: 200}  # mine\n")
    for change, status in (("add.u32 %round, 1, %round;", "pass"), ("add.u32 %round, %round, 2;", "wrong")):
        rebuilt = kfarm.write("rebuilt.ptx", programs.PTX.read_text().replace("add.u32 %round, %round, 1;", change))
        _, *program = words(stand_in, "steps", ptx=rebuilt)
        kfarm("capture", "-o", "out", "--keep-inputs", "--", "sh", "-c", '"$@"; true', "sh", *program)
        (new,) = yaml.safe_load(suite.read_text())["cases"]
        assert new["args"] == old["args"] and new["captured"]["image"] != old["captured"]["image"]
        assert "# mine" in suite.read_text() and change in (kfarm.folder / "out" / new["source"]).read_text()
        assert kfarm.results(suite, "--on", "sim", "--backend", "vendor", status=None)[0]["status"] == status
    before = suite.read_text()
    done = kfarm("capture", "-o", "out", "--keep-inputs", *words(stand_in, "pointers"), status=2)
    assert "no longer launches mix" in done.stderr and suite.read_text() == before


@needs_cuda
def test_the_next_build_is_read_from_its_file_and_need_not_run(kfarm, stand_in):
    nvcc = [Path(PTXAS).with_name("nvcc"), "-arch=sm_90"]
    capture(kfarm, stand_in, "steps")
    change = "add.u32 %round, 1, %round;"
    rebuilt = kfarm.write("rebuilt.ptx", programs.PTX.read_text().replace("add.u32 %round, %round, 1;", change))
    image, host = kfarm.folder / "image", kfarm.folder / "host"
    subprocess.run([*nvcc, "-fatbin", rebuilt, "-o", image], check=True)
    subprocess.run(["objcopy", "--add-section", f".nv_fatbin={image}", "/bin/false", host], check=True)
    kfarm("capture", "-o", "out", "--keep-inputs", "--", host)
    (read,) = yaml.safe_load((kfarm.folder / "out/suite.yaml").read_text())["cases"]
    assert change in (kfarm.folder / "out" / read["source"]).read_text() and replays(kfarm) == ["pass"]
    kfarm.env["STAND_IN_PTX"] = rebuilt.read_text()
    assert capture(kfarm, stand_in, "steps", ptx=image)[1][0]["captured"] == read["captured"]


def test_a_large_array_is_stored_once_by_chunk(kfarm, stand_in):
    _, (case,) = capture(kfarm, stand_in, "pool")
    chunks = list(kfarm.folder.glob("out/data/chunks/*"))
    assert case["args"][0]["offset"] == 2 << 20 and replays(kfarm) == ["pass"]
    assert sorted(chunk.stat().st_size for chunk in chunks) == [16, 1 << 16, 1 << 16]
    assert {stat.S_IMODE(chunk.stat().st_mode) for chunk in chunks} == {0o600}
    chunks[0].write_bytes(b"other")
    assert "is damaged" in kfarm("run", "out/suite.yaml", "--on", "sim", status=2).stderr
    for _ in range(2):
        capture(kfarm, stand_in, "steps")
    assert not (kfarm.folder / "out/data/chunks").exists()


@needs_cuda
@pytest.mark.parametrize(
    ("build", "flags"),
    [
        ("-fatbin -arch=sm_90", []),
        ("-fatbin -arch=sm_75 -fmad=false -maxrregcount=40", ["--fmad=false", "--maxrregcount=40"]),
        ("-cubin -arch=sm_90", None),
        ("-fatbin -gencode arch=compute_90,code=sm_90 -gencode arch=compute_80,code=compute_80", None),
    ],
)
def test_code_is_taken_from_the_image_that_nvcc_made(kfarm, stand_in, build, flags):
    image = kfarm.folder / "image"
    subprocess.run([Path(PTXAS).with_name("nvcc"), *build.split(), programs.PTX, "-o", image], check=True)
    kfarm.env["STAND_IN_PTX"] = programs.PTX.read_text()
    said, cases = capture(kfarm, stand_in, "steps", ptx=image)
    if flags is None:
        assert not cases and "NVCC_APPEND_FLAGS=-lineinfo" in said and "a cubin has none" in said
    else:
        assert cases[0].get("flags", []) == flags and cases[0]["source"].endswith(".ptx")
