"""Plans and `kfarm exec`, on programs that run over the stand-in driver."""

import json
import os
import signal
import struct
import subprocess
import sys

import pytest
from harness import Kfarm
from programs import IS_REAL, PTX, PTX_FOR_PAIRS, PTX_FOR_SM_90, words

# The offsets of preload/format.h.
HEAD_BYTES, REST_AT, COUNT_AT = 72, 48, 64
SOURCE_AT, ANY_GRID_AT, GUARD_COUNT_AT, GUARDS_AT, GUARD_BYTES = 112, 204, 212, 240, 24
MADE_AT, SM_AT, CLUSTER_AT, WINNER_BYTES = 156, 200, 32, 256


def digest(data):
    def mix(x):
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            x = (x ^ x >> shift) * factor % 2**64
        return x ^ x >> 31

    low = high = 0
    for a, b in struct.iter_unpack("2Q", data + bytes(-len(data) % 16)):
        low = (mix(low ^ a) + high) % 2**64
        high = (mix(high ^ b) + low + 1) % 2**64
    low = (mix(low ^ len(data)) + high) % 2**64
    return struct.pack("2Q", low, (mix((high + 1) % 2**64) + low) % 2**64)


def write_edited(kfarm, plan):
    plan[REST_AT:COUNT_AT] = digest(bytes(plan[COUNT_AT:]))
    (kfarm.folder / "edited").write_bytes(plan)
    return "edited"


def tune_with(kfarm, name, passes, *options):
    suite = (kfarm.folder / "out/suite.yaml").read_text()
    kfarm.write(
        f"out/{name}.yaml", suite.replace("    grid:", f"    passes: {passes}\n    vars: {{only: [1, 2]}}\n    grid:")
    )
    return kfarm.json("tune", f"out/{name}.yaml", "--budget", 4, "--export", name, *options)["cases"][0]


@pytest.fixture(scope="module")
def plans(tmp_path_factory, shared_cache, stand_in):
    """A folder with a plan for one launch alone, and one for any launch of that block."""
    kfarm = Kfarm(tmp_path_factory.mktemp("plans"), shared_cache)
    kfarm("capture", "-o", "out", *words(stand_in, "steps"))
    for name, passes in (("special", "{specialize: on}"), ("general", "{specialize: off, local-to-shared: on}")):
        assert tune_with(kfarm, name, passes)["speedup"] > 1
    kfarm.finish()
    return kfarm.folder


def execute(kfarm, plan, program, *options, status=0, **more):
    done = kfarm("exec", plan, "--report", "report.json", *options, *program, status=status, **more)
    report = json.loads((kfarm.folder / "report.json").read_text())
    assert report["launches"] == report["substituted"] + sum(each["count"] for each in report["declined"])
    return done, report


def test_one_command_captures_tunes_and_says_how_to_run(kfarm, stand_in):
    done = kfarm("tune", "-o", "out", "--budget", 8, *words(stand_in, "library", "block"))
    assert done.stdout == "library right\n"
    assert "ms before" in done.stderr and "Run it with: kfarm exec out/plan -- env " in done.stderr
    done, report = execute(kfarm, "out/plan", words(stand_in, "library", "block"))
    assert (done.stdout, done.stderr) == ("library right\n", "")
    assert report["launches"] == 5 and report["substituted"] >= 4


@pytest.mark.parametrize(
    ("scenario", "count"), [("steps", 4), ("twice", 8), ("reloads", 10), ("reset", 8), ("threads", 8), ("children", 8)]
)
def test_winners_use_the_programs_own_variables(kfarm, stand_in, plans, scenario, count):
    """The stand-in has room for 8 modules, so a winner that outlived its original would end the reloads."""
    _, report = execute(kfarm, plans / "special", words(stand_in, scenario))
    assert report == {"launches": count, "substituted": count, "declined": []}


REASONS = {
    "block": "block",
    "grid": "grid",
    "shared": "shared memory",
    "scalar": "another value",
    "member": "another value",
    "alignment": "aligned",
    "overlap": "distinct",
    "cluster": "cluster",
}


@pytest.mark.parametrize("guard", REASONS)
def test_a_launch_that_breaks_a_guard_runs_as_it_came(kfarm, stand_in, plans, guard):
    _, report = execute(kfarm, plans / "special", words(stand_in, "steps", guard))
    ((kernel, reason, count),) = (each.values() for each in report["declined"])
    assert (report["substituted"], kernel, count) == (4, "mix", 1) and REASONS[guard] in reason


def without_guard(path, guard):
    """The winner is given the launch that breaks the guard, as if that were not checked."""
    plan = bytearray(path.read_bytes())
    (guards,) = struct.unpack_from("Q", plan, HEAD_BYTES + GUARDS_AT)
    if guard == "block":
        struct.pack_into("I", plan, HEAD_BYTES + SOURCE_AT + 12, 32)
    elif guard == "shared":
        struct.pack_into("I", plan, HEAD_BYTES + SOURCE_AT + 24, 16)
    elif guard == "grid":
        struct.pack_into("I", plan, HEAD_BYTES + ANY_GRID_AT, 1)
    else:
        (count,) = struct.unpack_from("I", plan, HEAD_BYTES + GUARD_COUNT_AT)
        each = [plan[guards + i * GUARD_BYTES :][:GUARD_BYTES] for i in range(count)]
        # The start of an allocation is aligned, so the guard of distinct buffers would stand in for that of alignment.
        dropped = {"scalar": [(0, 2)], "member": [(0, 3)], "alignment": [(1, 1), (2, 1)], "overlap": [(2, 1)]}[guard]
        kept = b"".join(one for one in each if struct.unpack_from("2I", one) not in dropped)
        plan[guards : guards + len(kept)] = kept
        struct.pack_into("I", plan, HEAD_BYTES + GUARD_COUNT_AT, len(kept) // GUARD_BYTES)
    return plan


@pytest.mark.parametrize("guard", ["block", "grid", "scalar", "member", "overlap"])
def test_each_guard_is_needed(kfarm, stand_in, plans, guard):
    plan = write_edited(kfarm, without_guard(plans / "special", guard))
    done, _ = execute(kfarm, plan, words(stand_in, "steps", guard), status=None)
    assert done.stdout == "steps WRONG\n"


def test_verify_finds_a_wrong_winner_and_the_program_stays_right(kfarm, stand_in, plans):
    done, report = execute(kfarm, plans / "special", words(stand_in, "steps"), "--verify", 3)
    assert report["substituted"] == 4 and done.stderr == "kfarm: compared 3 launches with the original\n"
    plan = write_edited(kfarm, without_guard(plans / "special", "scalar"))
    done, report = execute(kfarm, plan, words(stand_in, "steps", "scalar"), "--verify", 9)
    assert report["substituted"] == 4 and "outputs differ" in done.stderr


@pytest.mark.parametrize("guard", ["grid", "scalar", "overlap"])
def test_a_general_winner_takes_other_arguments(kfarm, stand_in, plans, guard):
    assert execute(kfarm, plans / "general", words(stand_in, "steps", guard))[1]["substituted"] == 5


@pytest.mark.skipif(IS_REAL, reason="times this short are noise on a GPU")
def test_only_a_kernels_longest_shape_speaks_for_other_grids(kfarm, stand_in):
    kfarm("capture", "-o", "out", *words(stand_in, "steps", "grid"))
    tune_with(kfarm, "plan", "{specialize: off, local-to-shared: on}")
    plan = (kfarm.folder / "plan").read_bytes()
    winners = [plan[HEAD_BYTES + i * WINNER_BYTES :] for i in range(plan[COUNT_AT])]
    assert [(winner[SOURCE_AT], winner[ANY_GRID_AT]) for winner in winners] == [(3, False), (4, True)]


def test_a_winner_that_changes_the_launch_is_launched_so(kfarm, stand_in):
    kfarm("capture", "-o", "out", *words(stand_in, "steps"))
    assert "m2" in tune_with(kfarm, "merged", "{coarsen: m2}")["winner"]
    plan = (kfarm.folder / "merged").read_bytes()
    assert struct.unpack_from("4I", plan, HEAD_BYTES + MADE_AT) == (2, 1, 1, 128)
    assert execute(kfarm, "merged", words(stand_in, "steps", "grid"))[1]["substituted"] == 4


def test_a_winner_with_wide_loads_needs_the_guard_of_alignment(kfarm, stand_in):
    kfarm("capture", "-o", "out", *words(stand_in, "steps"))
    tune_with(kfarm, "wide", "{coarsen: x2}")
    assert execute(kfarm, "wide", words(stand_in, "steps", "alignment"))[1]["substituted"] == 4
    plan = write_edited(kfarm, without_guard(kfarm.folder / "wide", "alignment"))
    done = execute(kfarm, plan, words(stand_in, "steps", "alignment"), status=None)[0]
    assert done.returncode == 2 if IS_REAL else "misaligned" in done.stderr


def test_a_graph_gets_winners_and_a_changed_node_is_guarded_again(kfarm, stand_in, plans):
    _, report = execute(kfarm, plans / "general", words(stand_in, "graph"))
    assert report["substituted"] == 5 and any("block" in each["reason"] for each in report["declined"])
    assert execute(kfarm, plans / "special", words(stand_in, "graph"))[1]["substituted"] == 5


def test_a_node_that_is_switched_off_is_not_counted(kfarm, stand_in, plans):
    _, report = execute(kfarm, plans / "special", words(stand_in, "graph", "disabled"))
    assert (report["launches"], report["substituted"]) == (4, 2)


@pytest.mark.skipif(IS_REAL, reason="a real wrapper holds no PTX")
def test_a_wrapped_image_may_be_freed_once_it_is_loaded(kfarm, stand_in, plans):
    program = words(stand_in, "steps", "wrapped")
    _, report = execute(kfarm, plans / "special", program, env={"STAND_IN_PTX": PTX.read_text()})
    assert not any("another build" in each["reason"] for each in report["declined"])


def test_a_winner_gets_the_attributes_that_change_no_result(kfarm, stand_in, plans):
    assert execute(kfarm, plans / "special", words(stand_in, "steps", "early"))[1]["substituted"] == 5


@pytest.mark.parametrize("scenario", ["steps", "graph"])
def test_a_launch_in_clusters_is_tuned(kfarm, stand_in, scenario):
    program = words(stand_in, scenario, "always-cluster", ptx=kfarm.write("pairs.ptx", PTX_FOR_PAIRS))
    kfarm("capture", "-o", "out", *program)
    tune_with(kfarm, "plan", "{specialize: on}")
    assert execute(kfarm, "plan", program)[1]["substituted"] == 5


@pytest.mark.skipif(IS_REAL, reason="it needs two GPUs")
def test_each_gpu_has_its_own_winner_or_is_declined(kfarm, stand_in, plans):
    assert execute(kfarm, plans / "special", words(stand_in, "gpus"))[1]["substituted"] == 4
    _, report = execute(kfarm, plans / "special", words(stand_in, "gpus"), env={"STAND_IN_NEWER": "1"})
    assert report["substituted"] == 2 and "another GPU" in report["declined"][0]["reason"]


def test_what_is_known_of_an_allocation_ends_with_it(kfarm, stand_in, plans):
    _, report = execute(kfarm, plans / "special", words(stand_in, "freed"))
    assert report["substituted"] == 2 and "distinct" in report["declined"][0]["reason"]


OFFSET_PTX = PTX.with_name("offset.ptx")
FORWARDED = "{specialize: buffers, forward-global: on}"


def test_a_pointer_before_its_array_is_no_distinct_buffer(kfarm, stand_in):
    kfarm("capture", "-o", "out", *words(stand_in, "offset", ptx=OFFSET_PTX))
    tune_with(kfarm, "plan", FORWARDED)
    for place, guard, reason in (("inside", "overlap", "distinct"), ("start", "scalar", "another value")):
        program = words(stand_in, "offset", place, ptx=OFFSET_PTX)
        _, report = execute(kfarm, "plan", program)
        assert report["substituted"] == 2 and reason in report["declined"][0]["reason"]
        plan = write_edited(kfarm, without_guard(kfarm.folder / "plan", guard))
        assert execute(kfarm, plan, program, status=1)[0].stdout == "offset WRONG\n"


@pytest.mark.parametrize("distance", ["varying", "stored"])
def test_a_buffer_is_not_distinct_if_its_addresses_cannot_be_guarded(kfarm, stand_in, distance):
    loaded = "ld.param.u64 %distance, [stored_distance]; ld.global.u64 %distance, [%distance];"
    text = OFFSET_PTX.read_text()
    ptx = kfarm.write(
        "k.ptx", text.replace("ld.param.u64 %distance, [distance];", loaded) if distance == "stored" else text
    )
    kfarm("capture", "-o", "out", *words(stand_in, "offset", "varying" * (distance == "varying"), ptx=ptx))
    suite = kfarm.folder / "out/suite.yaml"
    assert suite.read_text().count(", assume: alignment") == 1
    suite.write_text(suite.read_text().replace(", assume: alignment", ""))
    assert "cannot be checked" in tune_with(kfarm, "plan", FORWARDED)["note"]
    execute(kfarm, "plan", words(stand_in, "offset", "start", ptx=ptx))


@pytest.mark.parametrize(("mask", "is_distinct"), [(0x7FC, True), (0xFFC, False)])
def test_an_index_that_cannot_leave_its_buffer_is_no_obstacle(kfarm, stand_in, mask, is_distinct):
    masked = f"and.b64 %distance, %distance, {mask}; add.u64 %in,"
    ptx = kfarm.write("k.ptx", OFFSET_PTX.read_text().replace("add.u64 %in,", masked))
    kfarm("capture", "-o", "out", *words(stand_in, "offset", "varying", ptx=ptx))
    assert ("assume" not in (kfarm.folder / "out/suite.yaml").read_text()) == is_distinct


@pytest.mark.parametrize(
    ("skipped_if", "is_distinct"),
    [
        ("setp.ge.u64 %p, %place, %distance;", True),
        ("setp.lt.u64 %p, %place, %distance; not.pred %p, %p;", True),
        ("ld.global.u32 %term, [%out]; setp.eq.u32 %p, %term, 0;", False),
        ("setp.lt.u64 %p, %place, %distance;", False),
        ("setp.ne.u64 %p, %place, %distance;", False),
        ("sub.u64 %distance, %place, %distance; setp.ge.u64 %p, %distance, 64;", False),
        ("ld.global.u32 %term, [%out]; setp.lt.u32 %p, %i, %term;", False),
    ],
)
def test_a_buffer_is_not_distinct_if_its_first_index_varies(kfarm, stand_in, skipped_if, is_distinct):
    """Where only the threads from some index on do any work, a pointer may lie at the start of another array."""
    place = ".reg .b64 %place; mov.u32 %i, %ctaid.x; mul.wide.u32 %place, %i, 4;"
    text = OFFSET_PTX.read_text().replace(
        "add.u64 %in, %in, %distance;", f"{place} {skipped_if} @%p ret; add.u64 %in, %in, %place;"
    )
    kfarm("capture", "-o", "out", *words(stand_in, "offset", "varying", ptx=kfarm.write("k.ptx", text)), status=None)
    assert ("assume" not in (kfarm.folder / "out/suite.yaml").read_text()) == is_distinct


def test_verify_runs_no_winner_on_a_pointer_before_its_array(kfarm, stand_in):
    text = OFFSET_PTX.read_text().replace("add.u64 %in,", "add.u64 %out, %out, %distance; add.u64 %in,")
    ptx = kfarm.write("k.ptx", text)
    kfarm("capture", "-o", "out", *words(stand_in, "shifted", ptx=ptx))
    tune_with(kfarm, "plan", "{specialize: shape}")
    _, report = execute(kfarm, "plan", words(stand_in, "shifted", "late", ptx=ptx), "--verify", 2)
    assert report["substituted"] == 1 and "before its array" in report["declined"][0]["reason"]


@pytest.mark.parametrize("first_read", ["", "ld.volatile.global.u32 %term, [%in];"])
def test_a_buffer_that_is_reached_only_where_data_says_is_not_distinct(kfarm, stand_in, first_read):
    masked = f"""mov.u32 %i, %ctaid.x; mad.wide.u32 %in, %i, 4, %in; {first_read}
        ld.global.u32 %sum, [%out]; setp.eq.u32 %p, %sum, 0; @%p ret; mov.u32 %i, 0;"""
    ptx = kfarm.write("k.ptx", OFFSET_PTX.read_text().replace("mov.u32 %i, 0;", masked))
    kfarm("capture", "-o", "out", *words(stand_in, "offset", ptx=ptx))
    assert (kfarm.folder / "out/suite.yaml").read_text().count("assume: alignment") == (not first_read)


def mix_with(kfarm, line, ptx=None):
    """The kernel with one more term in its sum."""
    last = "    ld.global.u32 %a, [%out];\n"
    return kfarm.write(
        "edited.ptx", (ptx or PTX.read_text()).replace(last, f"{line} add.u32 %state, %state, %a;\n{last}")
    )


def test_the_guard_of_shared_memory_is_needed(kfarm, stand_in):
    ptx = mix_with(kfarm, "mov.u32 %a, %dynamic_smem_size;")
    kfarm("capture", "-o", "out", *words(stand_in, "adds-shared-bytes", ptx=ptx))
    tune_with(kfarm, "plan", "{specialize: on}")
    program = words(stand_in, "adds-shared-bytes", "shared", ptx=ptx)
    assert execute(kfarm, "plan", program)[1]["substituted"] == 4
    plan = write_edited(kfarm, without_guard(kfarm.folder / "plan", "shared"))
    assert "WRONG" in execute(kfarm, plan, program, status=1)[0].stdout


def test_the_guard_of_the_build_is_needed(kfarm, stand_in, plans):
    ptx = mix_with(kfarm, "mov.u32 %a, 1;")
    program = words(stand_in, "adds-one", ptx=ptx)
    assert execute(kfarm, plans / "special", program)[1]["substituted"] == 0
    plan = bytearray((plans / "special").read_bytes())
    plan[HEAD_BYTES : HEAD_BYTES + 16] = digest(ptx.read_bytes())
    assert "WRONG" in execute(kfarm, write_edited(kfarm, plan), program, status=1)[0].stdout


def test_the_guard_of_attributes_is_needed(kfarm, stand_in, plans):
    """No pass builds on the lack of a cluster, so the winner here is one in which that term was folded by hand."""
    ptx = mix_with(kfarm, "mov.u32 %a, %cluster_nctarank; sub.u32 %a, %a, 1;", PTX_FOR_SM_90)
    program = words(stand_in, "adds-partners", "cluster", ptx=ptx)
    plan = bytearray((plans / "special").read_bytes())
    plan[HEAD_BYTES : HEAD_BYTES + 16] = digest(ptx.read_bytes())
    assert execute(kfarm, write_edited(kfarm, plan), program)[1]["substituted"] == 4
    struct.pack_into("3I", plan, HEAD_BYTES + SOURCE_AT + CLUSTER_AT, 2, 1, 1)
    assert "WRONG" in execute(kfarm, write_edited(kfarm, plan), program, status=1)[0].stdout


def test_a_cluster_that_is_set_on_the_function_is_declined(kfarm, stand_in, plans):
    ptx = mix_with(kfarm, "mov.u32 %a, %cluster_nctarank; sub.u32 %a, %a, 1;", PTX_FOR_SM_90)
    plan = bytearray((plans / "special").read_bytes())
    plan[HEAD_BYTES : HEAD_BYTES + 16] = digest(ptx.read_bytes())
    _, report = execute(kfarm, write_edited(kfarm, plan), words(stand_in, "adds-partners", "set-cluster", ptx=ptx))
    assert report["substituted"] == 4 and "cuFuncSetAttribute" in report["declined"][0]["reason"]


@pytest.mark.skipif(IS_REAL, reason="it needs another GPU")
def test_the_guard_of_the_gpu_is_needed(kfarm, stand_in):
    ptx, newer = mix_with(kfarm, "//sm_99 mov.u32 %a, 1;"), {"STAND_IN_NEWER": "0"}
    kfarm("capture", "-o", "out", *words(stand_in, "steps", ptx=ptx))
    tune_with(kfarm, "plan", "{specialize: on}")
    program = words(stand_in, "adds-one", ptx=ptx)
    assert execute(kfarm, "plan", program, env=newer)[1]["substituted"] == 0
    plan = bytearray((kfarm.folder / "plan").read_bytes())
    struct.pack_into("I", plan, HEAD_BYTES + SM_AT, 99)
    assert "WRONG" in execute(kfarm, write_edited(kfarm, plan), program, status=1, env=newer)[0].stdout


def test_a_plan_for_another_build_gpu_or_kfarm_matches_nothing(kfarm, stand_in, plans):
    rebuilt = kfarm.write("rebuilt.ptx", PTX.read_text() + "\n")
    older = bytearray((plans / "special").read_bytes())
    older[16:22] = b"0.0.9\0"
    for plan, program, env, said in (
        (plans / "special", words(stand_in, "steps", ptx=rebuilt), {}, "another build"),
        (plans / "special", words(stand_in, "steps"), {"STAND_IN_NEWER": "0"}, "another GPU"),
        (write_edited(kfarm, older), words(stand_in, "steps"), {}, "from kfarm 0.0.9"),
    ):
        if env and IS_REAL:
            continue
        done, report = execute(kfarm, plan, program, env=env)
        assert (report["launches"], report["substituted"]) == (4, 0) and said in done.stderr


def test_a_kernel_with_a_race_gets_none_of_the_passes(kfarm, stand_in):
    racy = PTX.read_text().replace("    .reg .pred %p;", "    .shared .u32 cell;\n    .reg .pred %p;", 1)
    racy = racy.replace(
        "    mul.wide.u32 %offset, %i, 4;", "    st.shared.u32 [cell], %i;\n    mul.wide.u32 %offset, %i, 4;"
    )
    kfarm("capture", "-o", "out", *words(stand_in, "steps", ptx=kfarm.write("racy.ptx", racy)))
    (case,) = kfarm.json("tune", "out/suite.yaml", "--checks", "memory", "--budget", 4, "--export", "plan")["cases"]
    assert "the simulator finds a fault" in case["note"] and "embedded" not in (case["winner"] or "")


@pytest.mark.parametrize(("register", "hangs"), [("%nctaid.x", False), ("%nclusterid.x", True)])
def test_only_a_search_for_races_that_ends_allows_the_passes(kfarm, stand_in, register, hangs):
    """The kernel ends only in a grid of 8. Half of that is simulated, which only the count of clusters gives away."""
    line = f"SPIN: mov.u32 %a, {register}; sub.u32 %a, %a, 8; setp.ne.u32 %p, %a, 0; @%p bra SPIN;"
    kfarm("capture", "-o", "out", *words(stand_in, "wide", ptx=mix_with(kfarm, line, PTX_FOR_SM_90)))
    case = tune_with(kfarm, "plan", "{specialize: on}", "--timeout", 2)
    assert ("could not look for races" in (case["note"] or ""), case["winner"] is None) == (hangs, hangs)


def test_a_captured_case_spends_no_trials_on_levels_of_ptxas(kfarm, plans):
    said = kfarm("tune", plans / "out/suite.yaml", "--strategy", "random", "--budget", 6, "--no-previews").stderr
    assert "--maxrregcount" in said and "-Xptxas -O" not in said


def test_an_edited_source_gives_no_winner(kfarm, stand_in):
    kfarm("capture", "-o", "out", *words(stand_in, "steps"))
    (source,) = kfarm.folder.glob("out/data/*.ptx")
    source.write_text(source.read_text() + "\n")
    (case,) = kfarm.json("tune", "out/suite.yaml", "--budget", 4, "--export", "plan")["cases"]
    assert case["winner"] is None and "not what was captured" in case["note"]


@pytest.mark.parametrize(
    ("old", "new"), [("    grid:", '    flags: ["--fmad=false"]\n    grid:'), (" sm:", ' flags: "--fmad=false", sm:')]
)
def test_other_flags_than_the_programs_give_no_winner(kfarm, stand_in, old, new):
    kfarm("capture", "-o", "out", *words(stand_in, "steps"))
    suite = kfarm.folder / "out/suite.yaml"
    suite.write_text(suite.read_text().replace(old, new))
    case = tune_with(kfarm, "plan", "{specialize: on}")
    assert case["winner"] is None and "flags are not those" in case["note"]


def test_a_report_does_not_overwrite_the_plan(kfarm, plans):
    plan = write_edited(kfarm, bytearray((plans / "special").read_bytes()))
    assert "overwrite" in kfarm("exec", plan, "--report", f"./{plan}", "--", "true", status=2).stderr


def test_a_plan_does_not_overwrite_its_suite(kfarm, plans):
    suite = plans / "out/suite.yaml"
    assert "overwritten" in kfarm("tune", suite, "--budget", 4, "--export", suite, status=2).stderr


def test_a_bad_plan_stops_the_command_before_the_program(kfarm, plans):
    (kfarm.folder / "cut").write_bytes((plans / "special").read_bytes()[:-9])
    for plan, said in (
        ("cut", "damaged"),
        (plans / "out/suite.yaml", "is no plan"),
        (plans, "is a folder"),
        ("no", "no"),
    ):
        assert said in kfarm("exec", plan, "--", "touch", "ran", status=2).stderr
    assert not (kfarm.folder / "ran").exists()


def test_the_status_passes_through_and_a_report_may_go_to_a_pipe(kfarm, plans):
    os.mkfifo(kfarm.folder / "pipe")
    process = kfarm.start("exec", plans / "special", "--report", "pipe", "--", "sh", "-c", "exit 9")
    with open(os.open(kfarm.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        assert process.wait(timeout=30) == 9
        assert json.load(pipe) == {"launches": 0, "substituted": 0, "declined": []}


def test_a_buffer_may_later_be_the_kernels_own_variable(kfarm, stand_in):
    ptx = PTX.with_name("variable.ptx")
    kfarm("capture", "-o", "out", *words(stand_in, "variable", ptx=ptx))
    tune_with(kfarm, "plan", "{specialize: on, forward-global: on}")
    done, report = execute(kfarm, "plan", words(stand_in, "variable", "late", ptx=ptx))
    assert (done.stdout, report["substituted"]) == ("variable right\n", 2)


LISTENER = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
if sys.argv[1] == "apart":
    os.setpgid(0, 0)
signal.alarm(30)  # a lost signal fails the test, and does not hang it
print("ready", flush=True)
while (got := signal.sigwait(signal.valid_signals())) != signal.SIGRTMAX:
    print(int(got), flush=True)
"""


@pytest.mark.parametrize("place", ["together", "apart"])
def test_each_signal_arrives_once_whether_sent_to_kfarm_or_to_its_group(kfarm, plans, place):
    command = [kfarm.program, "exec", plans / "special", "--", sys.executable, "-c", LISTENER, place]
    with subprocess.Popen(command, env=kfarm.env, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            # Real-time signals are queued, so a second copy cannot hide behind the first.
            for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGXCPU, signal.SIGRTMIN):
                for send in (os.killpg, os.kill):
                    send(process.pid, number)
                    assert process.stdout.readline() == f"{number:d}\n"
                    process.send_signal(signal.SIGRTMIN + 1)
                    assert process.stdout.readline() == f"{signal.SIGRTMIN + 1}\n"
            process.send_signal(signal.SIGRTMAX)
            assert (process.stdout.read(), process.wait()) == ("", 0)
        finally:
            process.kill()


def test_a_report_that_has_no_folder_stops_the_command_before_the_program(kfarm, plans):
    done = kfarm("exec", plans / "special", "--report", "missing/report.json", "--", "touch", "ran", status=2)
    assert "missing" in done.stderr and not (kfarm.folder / "ran").exists()


def test_allocations_grow_only_under_capture_and_within_a_limit(kfarm, stand_in, plans):
    assert execute(kfarm, plans / "special", words(stand_in, "padding"))[0].stdout.split()[:-2] == ["0"] * 20
    assert kfarm("capture", "-o", "out", *words(stand_in, "padding")).stdout.split()[:-2] == ["16"] * 16 + ["0"] * 4


@pytest.mark.parametrize("setting", ["--ignore-signal=XFSZ,PIPE,HUP,CHLD", "--default-signal"])
def test_the_program_finds_its_signals_as_kfarm_did(kfarm, plans, setting):
    program = ["grep", "SigIgn", "/proc/self/status"]
    under_kfarm = [kfarm.program, "exec", plans / "special", "--", *program]
    plain, got = (
        subprocess.check_output(["env", setting, *command], env=kfarm.env) for command in (program, under_kfarm)
    )
    assert got == plain
