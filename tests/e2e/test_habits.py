"""The backend restructures each spelling of suites/habits, leaves its traps alone, and changes no bit."""

import pytest
from harness import ROOT, needs_cuda

SUITE = ROOT / "suites/habits/habits.yaml"

# The pass, the mode of specialize that it needs, the cases that it must take and those that it must not.
EXPECTED = [
    (
        "forward-global",
        "auto",
        ["softmax_tree", "fixed_stride", "guarded_halves", "warp_rows", "rows_in_turn", "row_bounds"],
        ["mirrored_rows"],
    ),
    (
        "constant-tables",
        "off",
        ["crc_table", "gamma_curve", "two_tables", "copied_particles", "copied_row"],
        ["cleared_row"],
    ),
    ("scalarize-local", "auto", ["hash_bytes", "hash_parts", "hash_keyed"], []),
    ("peel-edges", "auto", ["clamped_blur", "padded_filter"], []),
    ("batch-shared", "auto", ["line_scans", "discounted"], []),
]


@needs_cuda
@pytest.mark.parametrize(("name", "specialize", "taken", "left"), EXPECTED, ids=[row[0] for row in EXPECTED])
def test_a_pass_takes_each_spelling_and_no_trap(kfarm, name, specialize, taken, left):
    cases = [f"--case={case}" for case in taken + left]
    results = kfarm.results(SUITE, "--on", "sim", f"--set=specialize={specialize}", *cases)
    embedded = {result["case"]: result for result in results if result["backend"] == "embedded"}
    assert {case: result["status"] for case, result in embedded.items()} == dict.fromkeys(taken + left, "pass")
    for case, result in embedded.items():
        applied = any(remark.startswith(f"{name}: applied") for remark in result["remarks"])
        assert applied == (case in taken), result["remarks"]
        assert case in left or result["stack_bytes"] == 0


@needs_cuda
@pytest.mark.parametrize("case", ["series_in_struct", "series_in_table"])
def test_coefficients_leave_the_registers(kfarm, case):
    results = kfarm.results(SUITE, "--on", "sim", "--case", case, "--set=specialize=off")
    by_backend = {result["backend"]: result for result in results}
    assert by_backend["embedded"]["status"] == "pass"
    assert 2 * by_backend["embedded"]["registers"] < by_backend["vendor"]["registers"]


@needs_cuda
def test_specialize_keeps_a_small_grid_in_one_wave(kfarm):
    def explained(mode):
        options = ["--case=one_wave", "--set=variant=written", f"--pass=specialize={mode}", "--explain"]
        return kfarm("compile", ROOT / "suites/misses/misses.yaml", *options).stderr

    cautious = explained("auto")
    assert "specialize: declined: the grid might no longer be resident" in cautious
    assert "applied" not in cautious and "3 loops unrolled" in explained("on")


@needs_cuda
@pytest.mark.parametrize("case", ["cleared_row", "hash_parts"])
def test_an_array_stays_local_where_the_loads_need_the_cache(kfarm, case):
    told = kfarm("compile", SUITE, f"--case={case}", "--explain").stderr
    assert "it would take the room of the cache" in told and "local-to-shared: applied" not in told
