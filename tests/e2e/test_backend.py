"""The embedded backend, through `kfarm run` and `kfarm compile`."""

import pytest
from harness import ROOT, needs_cuda

PASSES = [
    "forward-shared",
    "overlay-shared",
    "scalarize-local",
    "local-to-shared",
    "spill-to-shared",
    "sink-constants",
    "specialize",
]
HABIT_PASSES = ["constant-tables", "forward-global", "peel-edges", "batch-shared"]
TRAPS = ROOT / "tests/kernels/traps/traps.yaml"
SEEDS = ROOT / "suites/seeds"

TABLE_KERNEL = """
    %s __constant__ int order[8] = {5, 2, 7, 0, 3, 6, 1, 4};
    extern "C" __global__ void shuffle(int *data)
    {
        int item[8];
    #pragma unroll 1
        for (int i = 0; i < 8; i++)
            item[order[i]] = data[8 * threadIdx.x + i];
        data[threadIdx.x] = item[2] - item[3];
    }
"""


def forcing(names):
    return [f"--set={name}={'on' if name in names else 'off'}" for name in PASSES + HABIT_PASSES]


def applied(result, name):
    return any(remark.startswith(f"{name}: applied") for remark in result["remarks"])


@needs_cuda
@pytest.mark.parametrize(
    "names",
    [*([name] for name in PASSES), ["specialize", *HABIT_PASSES], PASSES + HABIT_PASSES],
    ids=[*PASSES, "habits", "all"],
)
def test_the_traps_pass_with_passes_forced_on(kfarm, names):
    results = kfarm.results(TRAPS, "--on", "sim", "--backend", "embedded", *forcing(names))
    assert [result["status"] for result in results] == ["pass"] * 11


@needs_cuda
@pytest.mark.parametrize("name", PASSES)
def test_each_pass_fires_on_its_suite_and_changes_no_result(kfarm, name):
    results = kfarm.results(ROOT / f"suites/passes/{name}.yaml", "--on", "sim")
    embedded = [result for result in results if result["backend"] == "embedded"]
    assert [result["status"] for result in embedded] == ["pass", "pass"]
    assert applied(embedded[0], name), embedded[0]["remarks"]


@needs_cuda
def test_hash_contexts_become_registers_under_specialize(kfarm):
    suite = ROOT / "suites/passes/everyday.yaml"
    results = kfarm.results(suite, "--on", "sim", "--case", "sha256")
    stacks = {result["backend"]: (result["status"], result["stack_bytes"]) for result in results}
    assert stacks["vendor"][1] > 0 and stacks["embedded"] == ("pass", 0)


@needs_cuda
def test_a_hash_context_is_split_by_member_without_it(kfarm):
    done = kfarm("compile", ROOT / "suites/passes/everyday/sha256.cu", "--pass", "scalarize-local=on", "--explain")
    assert "stack bytes 112 -> 64" in done.stderr


def test_compile_needs_no_cuda_toolkit(kfarm):
    done = kfarm("compile", SEEDS / "dyn_hist16.cu", "--toolchain", "clang", "--block", "128", "--explain")
    assert ".reqntid 128, 1, 1" in done.stdout and ".local" not in done.stdout
    assert "local-to-shared: dyn_hist16.cu:17:" in done.stderr and "(estimate)" in done.stderr
    assert "register pressure peaks" in done.stderr and "live there" in done.stderr


@needs_cuda
def test_only_const_or_frozen_tables_fold(kfarm):
    kfarm.write("const.cu", TABLE_KERNEL % "const")
    kfarm.write("loose.cu", TABLE_KERNEL % "")
    assert ".local" not in kfarm("compile", "const.cu").stdout
    assert ".local" not in kfarm("compile", "loose.cu", "--frozen", "order").stdout
    loose = kfarm("compile", "loose.cu", "--explain")
    assert ".local" in loose.stdout and "declare that const, or mark it frozen" in loose.stderr


@needs_cuda
def test_a_suite_supplies_the_launch_facts(kfarm):
    options = [SEEDS / "seeds.yaml", "--case", "rowdot", "--pass", "specialize=on"]
    done = kfarm("compile", *options, "--dump-after", "specialize")
    assert "relies on: argument 4 = 32" in done.stdout and "ld.global.nc.v4" in done.stdout
    assert done.stderr.startswith("after specialize: kernel rowdot")
    kfarm("compile", *options, "-o", "rowdot.cubin")
    assert (kfarm.folder / "rowdot.cubin").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    "options, message",
    [
        (["bad.ptx"], "bad.ptx:4: '%r1' is not declared"),
        (["absent.cu"], "there is no file absent.cu"),
        (["bad.ptx", "--pass", "specialise=on"], "did you mean 'specialize'?"),
        (["bad.ptx", "--pass", "specialize"], "on, off or auto"),
        (["bad.ptx", "--block", "64,64"], "1 to 1024 threads"),
        ([SEEDS / "seeds.yaml"], "name one with --case"),
    ],
)
def test_compile_refuses_bad_input(kfarm, options, message):
    kfarm.write("bad.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { mov.b32 %r1, 0; }\n")
    assert message in kfarm("compile", *options, status=2).stderr
