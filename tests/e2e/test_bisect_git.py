"""`kfarm bisect --git`, and the commit that a night names."""

import json
import random

import pytest
from farm import Farm
from harness import needs_cuda
from nights import write_config
from repositories import Repository

from suites import SCALE, SCALE_CASE

pytestmark = needs_cuda

# PTX needs no front end, so it builds quickly. Its shared memory is the figure that the tests move.
TILE = """.version 7.0
.target sm_70
.address_size 64
// {note}
.visible .entry tile(.param .u64 out, .param .u32 rounds)
{{
    .shared .align 4 .b8 tile[{size}];
    .reg .b32 %word;
    .reg .b64 %out;
    ld.param.u64 %out, [out];
    st.volatile.shared.u32 [tile], {value};
    ld.volatile.shared.u32 %word, [tile];
    {extra}
    st.global.u32 [%out], %word;
    ret;
}}
"""
SHARED = ("--metric", "shared_bytes")


def tile(size=64, note="", value=7, extra=""):
    return TILE.format(size=size, note=note, value=value, extra=extra)


def suite(rounds=1, expect=7, **keys):
    out = {"name": "out", "type": "u32", "count": 1, "output": True, **({"expect": expect} if expect else {})}
    case = {"name": "tile", "source": "tile.ptx", "backend": "vendor", "grid": 1, "block": 1}
    return json.dumps({"cases": [{**case, "args": [out, {"type": "u32", "value": rounds}], **keys}]})


@pytest.fixture
def repo(kfarm):
    return Repository(kfarm.folder / "project")


def bisect(kfarm, good, *options, bad="HEAD", path="project/suite.yaml"):
    return kfarm.json("bisect", path, "--git", f"{good}..{bad}", *options)


def edits(repo, *sizes, name="tile.ptx"):
    return [repo.commit(f"Use {size}", {name: tile(size, random.random())}) for size in sizes]


def test_a_commit_among_200_is_found_in_12_builds_and_the_checkout_is_untouched(kfarm, repo):
    """Every commit edits the kernel. A fifth do not build, and the first to be tried is one of them."""
    chance = random.Random(0)
    planted = chance.randrange(2, 199)
    broken = {*range(90, 112), *chance.sample(range(1, 200), 18)} - {planted - 1, planted}
    kernels = (tile(64 if n < planted else 4096, n, extra="unfinished;" * (n in broken)) for n in range(201))
    commits = repo.commit_many({"suite.yaml": suite(), "tile.ptx": text} for text in kernels)
    repo.git("remote", "add", "origin", "https://ci:SECRET@code.example/acme/kernels.git")
    (repo.folder / "tile.ptx").write_text(tile(8, "not committed"))
    hook = kfarm.write("project/.git/hooks/post-index-change", f"#!/bin/sh\ntouch {repo.folder}/hooked\n")
    hook.chmod(0o755)
    before = repo.fingerprint()
    found = bisect(kfarm, commits[0], *SHARED)
    assert (found["last_good"], found["first_bad"]) == (commits[planted - 1], commits[planted])
    assert (found["old"], found["new"], found["subject"]) == (64, 4096, f"Step {planted}")
    assert found["commit_url"] == f"https://code.example/acme/kernels/commit/{commits[planted]}"
    assert found["builds"] == len(found["tried"]) <= 12
    assert "compile-error" in [tried["status"] for tried in found["tried"]]
    assert repo.fingerprint() == before and not list((kfarm.folder / "tmp").iterdir())


def test_commits_that_leave_the_kernel_alone_need_no_build_and_a_small_drift_is_passed_over(kfarm, repo):
    sizes = [64] * 10 + [68] * 30 + [4096] * 24
    commits = repo.commit_many({"suite.yaml": suite(), "tile.ptx": tile(s), "log": str(n)} for n, s in enumerate(sizes))
    found = bisect(kfarm, commits[0], *SHARED)
    assert (found["first_bad"], found["builds"], found["from"], found["old"]) == (commits[40], 3, 64, 68)


def test_a_culprit_behind_commits_that_do_not_build_is_named_with_them(kfarm, repo):
    good = repo.commit("Start", {"suite.yaml": suite(), "tile.ptx": tile()})
    broken = [repo.commit("Break it", {"tile.ptx": tile(extra="oops;")}), repo.commit("And so", {"suite.yaml": "a: ["})]
    bad = repo.commit("Mend it", {"suite.yaml": suite(), "tile.ptx": tile(128)})
    repo.commit("Break it again", {"tile.ptx": tile(extra="again;")})
    found = bisect(kfarm, good, *SHARED)
    assert (found["last_good"], found["suspects"]) == (good, [bad, *reversed(broken)])
    said = kfarm("bisect", "project/suite.yaml", "--git", f"{good}..", *SHARED).stdout
    assert f"The first bad commit is {bad}: Mend it" in said and f"may be one of them:\n  {broken[1]}" in said


def test_a_wrong_result_is_told_from_other_failures_and_a_mending_is_found(kfarm, repo):
    values = [7, 7, 7, "x", 7, 8, 8, 8, 7, 7]
    commits = repo.commit_many({"suite.yaml": suite(), "tile.ptx": tile(note=n, value=v)} for n, v in enumerate(values))
    found = bisect(kfarm, commits[0], "--metric", "status", bad=commits[7])
    assert (found["first_bad"], found["old"], found["new"]) == (commits[5], "pass", "wrong")
    assert bisect(kfarm, commits[5], "--metric", "status")["first_good"] == commits[8]
    assert bisect(kfarm, commits[0], "--metric", "status", bad=commits[3])["first_bad"] == commits[3]
    assert bisect(kfarm, commits[0], "--metric", "status")["first_bad"] is None


def test_outputs_that_nothing_checks_and_estimated_times_are_followed(kfarm, repo):
    slow = "ld.volatile.global.u32 %word, [%out];" * 200
    kernels = [
        tile(note=1),
        tile(note=2),
        tile(value=8),
        tile(note=3, value=8),
        tile(extra=slow),
        tile(note=4, extra=slow),
    ]
    commits = repo.commit_many({"suite.yaml": suite(expect=None), "tile.ptx": text} for text in kernels)
    assert bisect(kfarm, commits[0], "--metric", "status", bad=commits[3])["first_bad"] == commits[2]
    found = bisect(kfarm, commits[0], "--metric", "time_us")
    assert (found["first_bad"], found["time_from"]) == (commits[4], "model")


def test_a_time_on_a_gpu_is_followed_into_an_edit_of_the_suite(kfarm, repo, fake_gpu):
    """The fake GPU takes `rounds` us for each block."""
    grids = [100, 100, 101, 101, 150, 150]
    commits = repo.commit_many(
        {"suite.yaml": suite(10, None, grid=grid), "tile.ptx": tile(note=n, value=n)} for n, grid in enumerate(grids)
    )
    found = bisect(kfarm, commits[0], "--metric", "time_us", "--on", "gpu")
    assert (found["first_bad"], found["time_from"]) == (commits[4], "gpu")


def test_the_culprit_is_found_inside_a_merged_branch(kfarm, repo):
    good = repo.commit("Start", {"suite.yaml": suite(), "tile.ptx": tile()})
    repo.commit("Elsewhere")
    repo.git("checkout", "-q", "-b", "topic")
    topic = edits(repo, 64, 64, 512, 512)
    repo.git("checkout", "-q", "main")
    for _ in range(3):
        repo.commit("Meanwhile")
    repo.git("merge", "-q", "--no-edit", "topic")
    edits(repo, 512)
    assert bisect(kfarm, good, *SHARED)["suspects"] == [topic[2]]


def test_a_branch_from_before_an_earlier_mending_is_not_blamed(kfarm, repo):
    repo.commit("Start", {"suite.yaml": suite(), "tile.ptx": tile(512)})
    repo.git("checkout", "-q", "-b", "old")
    old = [repo.commit("On the old branch") for _ in range(8)]
    repo.git("checkout", "-q", "main")
    (good,) = edits(repo, 64)
    repo.git("merge", "-q", "--no-edit", "old")
    later = edits(repo, 64, 512, 512)
    assert bisect(kfarm, good, *SHARED)["suspects"] == [later[1]]
    said = kfarm("bisect", "project/suite.yaml", "--git", f"{good}..{old[-1]}", *SHARED, status=2).stderr
    assert "where the two branches part" in said


def test_a_suite_is_followed_through_new_names_and_stands_in_before_it_was_written(kfarm, repo):
    first = edits(repo, 64, 64, 128)
    repo.commit("Add a suite", {"old/bench.yaml": suite(name="first", entry="tile", source="../tile.ptx")})
    second = edits(repo, 128, 256, 256)
    repo.commit("Rename the case", {"old/bench.yaml": suite(source="../tile.ptx")})
    repo.git("mv", "old", "new")
    repo.commit("Move the suite")
    assert bisect(kfarm, first[0], *SHARED, bad=first[2], path="project/new/bench.yaml")["first_bad"] == first[2]
    repo.git("mv", "tile.ptx", "moved.ptx")
    repo.commit("Move the kernel", {"new/bench.yaml": suite(source="../moved.ptx")})
    found = bisect(kfarm, second[0], *SHARED, "--case", "tile", path="project/new/bench.yaml")
    assert found["suspects"] == [second[1]]


def test_submodules_and_untracked_headers_reach_the_work_tree(kfarm, repo):
    library = Repository(kfarm.folder / "library")
    versions = [library.commit("A factor", {"factor.h": f"#define FACTOR {text}\n"}) for text in ("2", "(2)", "3")]
    case = {**SCALE_CASE, "args": [{**SCALE_CASE["args"][0], "expect": "formula(2 * i)"}, *SCALE_CASE["args"][1:]]}
    kfarm.write("project/made.h", "// by the build\n")
    repo.git("submodule", "-q", "add", library.folder, "lib")
    commits = []
    for version in versions:
        repo.git("-C", "lib", "checkout", "-q", version)
        repo.git("add", "lib")
        files = {
            "suite.yaml": json.dumps({"cases": [case]}),
            "scale.cu": f'#include "made.h"\n#include "lib/factor.h"{SCALE}',
        }
        commits.append(repo.commit("Update the library", files))
    repo.git("mv", "lib", "vendor")
    repo.commit("Move it", {"scale.cu": f'#include "made.h"\n#include "vendor/factor.h"{SCALE}'})
    before = repo.fingerprint()
    assert bisect(kfarm, commits[0], "--metric", "status")["suspects"] == [commits[2]]
    assert repo.fingerprint() == before
    # These builds are in the cache by now, which keeps no compile time.
    assert all(tried["figure"] > 0 for tried in bisect(kfarm, commits[2], "--metric", "compile_ms")["tried"])


def test_a_kernel_of_a_whole_file_is_followed(kfarm, repo):
    good = repo.commit("Start", {"suite.yaml": "cases: [{sources: tile.ptx}]", "tile.ptx": tile()})
    repo.commit("Break it", {"tile.ptx": "oops"})
    commits = edits(repo, 64, 128, 128)
    assert bisect(kfarm, good, *SHARED)["first_bad"] == commits[1]
    assert bisect(kfarm, good, *SHARED, path="project/tile.ptx")["first_bad"] == commits[1]


def test_on_a_farm_it_leaves_no_run_behind(kfarm, repo):
    Farm(kfarm).agent("a")
    good = repo.commit("Start", {"suite.yaml": suite(), "tile.ptx": tile()})
    commits = edits(repo, 64, 128, 128)
    assert bisect(kfarm, good, *SHARED)["first_bad"] == commits[1]
    assert kfarm.json("status")["runs"] == []


def test_mistakes_are_named(kfarm, repo):
    def refusal(commits, path="project/suite.yaml"):
        return kfarm("bisect", path, "--git", commits, status=2).stderr

    repo.commit("Start", {"suite.yaml": suite(), "tile.ptx": "oops"})
    edits(repo, 64)
    kfarm.write("suite.yaml", suite(source="project/tile.ptx"))
    assert "as GOOD..BAD" in refusal("HEAD") and "no commit 'v9'" in refusal("v9..HEAD")
    assert "give the older commit first" in refusal("HEAD..HEAD~")
    assert "gives no figure for registers" in refusal("HEAD~..HEAD")
    assert "in no git checkout" in refusal("HEAD~..HEAD", "suite.yaml")
    edits(repo, 64)
    assert "nothing differs between" in kfarm("bisect", "project/suite.yaml", "--git", "HEAD~2..", status=3).stderr
    kfarm.write("project/fixed.yaml", suite(source=str(repo.folder / "tile.ptx")))
    assert "absolute" in refusal("HEAD~..HEAD", "project/fixed.yaml")


def test_a_night_names_the_commit_and_blames_none_for_an_uncommitted_edit(kfarm, repo):
    def night(status):
        return kfarm.json("nightly", "nightly.yaml", status=status)["changes"]

    repo.commit("Start", {"suite.yaml": suite(vars={"v": [1, 2]}), "tile.ptx": tile()})
    write_config(kfarm, suites=["project/suite.yaml"], on="none", reports={"markdown": "night.md"})
    night(0)
    edits(repo, 64, 64)
    (repo.folder / "tile.ptx").write_text(tile(128))
    assert [(change["stage"], change["commit"]) for change in night(1)] == [("source", None)] * 2
    edits(repo, 64)
    night(0)
    commits = edits(repo, 64, 256, 256, 256)
    for _ in range(2):
        assert [(change["commit"], change["subject"]) for change in night(1)] == [(commits[1], "Use 256")] * 2
        assert f"commit {commits[1][:12]}" in (kfarm.folder / "night.md").read_text()
    assert len(kfarm.json("status")["runs"]) == 5


def test_a_night_names_the_commit_behind_a_slower_estimate(kfarm, repo):
    def looping(rounds):
        return tile(extra="st.volatile.shared.u32 [tile], 7;\n" * rounds)

    repo.commit("Start", {"suite.yaml": suite(grid=10000), "tile.ptx": looping(100)})
    write_config(kfarm, suites=["project/suite.yaml"], on="sim", reports={"markdown": "night.md"})
    kfarm("nightly", "nightly.yaml")
    commits = [repo.commit("Edit", {"tile.ptx": looping(rounds)}) for rounds in (101, 300, 301)]
    [slower] = kfarm.json("nightly", "nightly.yaml")["slower_estimates"]
    assert slower["commit"] == commits[1]
    assert f"commit {commits[1][:12]}" in (kfarm.folder / "night.md").read_text()


def test_without_a_metric_it_follows_what_got_worse(kfarm, repo):
    good = repo.commit("Start", {"suite.yaml": suite(), "tile.ptx": tile()})
    larger = edits(repo, 64, 128, 128)[1]
    assert [bisect(kfarm, good)[key] for key in ("metric", "commit")] == ["shared_bytes", larger]
    wrong = repo.commit("Store 8", {"tile.ptx": tile(128, value=8)})
    assert [bisect(kfarm, good)[key] for key in ("metric", "commit")] == ["status", wrong]
    assert bisect(kfarm, good, "--metric", "registers")["commit"] is None


def test_a_night_on_a_branch_neither_moves_nor_mends_anothers_record(kfarm, repo):
    def night(branch, size, status, *options):
        repo.git("checkout", "-q", "-B", branch)
        edits(repo, size)
        changes = kfarm.json("nightly", "nightly.yaml", *options, status=status)["changes"]
        return [(change["old"], change["new"]) for change in changes]

    repo.commit("Start", {"suite.yaml": suite(), "tile.ptx": tile()})
    archs = ["sm_80", "sm_90"]
    write_config(kfarm, suites=["project/suite.yaml"], on="none", archs=archs, bisect_seconds=0, repairs=0)
    assert night("trunk", 64, 0) == []
    assert night("lean", 32, 0) == [(64, 32)] * 2
    assert night("trunk", 64, 0) == []
    assert night("lean", 64, 1) == [(32, 64)] * 2
    assert night("trunk", 128, 1) == [(64, 128)] * 2
    night("mend", 64, 0)
    assert night("trunk", 128, 1) == [(64, 128)] * 2
    night("narrow", 128, 1, "--arch", "sm_80")
    assert night("narrow", 128, 1) == [(64, 128)] * 2
