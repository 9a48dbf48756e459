"""Nights that look less hard than others, bases that cover too little, and configs that cannot be read."""

import gzip
import re
import subprocess
from pathlib import Path

import pytest
from harness import PTXAS, ROOT, needs_cuda
from nights import HOARD as HOARD_CODE
from nights import Hook, release, write_config, write_hoard
from test_verdicts import HOARD, LARGE, ONLY_REGISTERS, SMALL, accept, import_run, night, open_ones, query, start

from suites import COUNT_PTX, SCALE, count_suite, scale_suite, write_suite

pytestmark = needs_cuda

TOOLKIT = PTXAS and str(Path(PTXAS).resolve().parents[1])
RACY = SCALE.replace("out[i] = in[i] * FACTOR", "out[i / 2] = in[i]")


def test_fewer_checkers_mend_only_what_they_could_find(kfarm):
    write_config(kfarm, on="sim")
    scale_suite(kfarm, SCALE.replace("i < n", "true"))
    night(kfarm, status=1)
    scale_suite(kfarm)
    night(kfarm, "--checks", "memory")
    scale_suite(kfarm, RACY)
    night(kfarm, status=1)
    assert open_ones(night(kfarm, "--checks", "memory", status=1)) == [("scale", "status")]
    scale_suite(kfarm)
    night(kfarm)


def test_other_sizes_mend_a_failure_only_if_the_suite_has_changed_them(kfarm):
    write_config(kfarm, on="sim")
    unguarded = SCALE.replace("i < n", "true")
    scale_suite(kfarm, unguarded, sizes={"n": {"gpu": 128, "sim": 100}})
    night(kfarm, status=1)
    assert open_ones(night(kfarm, "--sizes", "gpu", status=1)) == [("scale", "status")]
    scale_suite(kfarm, unguarded, sizes={"n": 128})
    night(kfarm)


def test_a_gpu_does_not_mend_what_the_simulator_found_in_the_same_code(kfarm, fake_gpu):
    kfarm.env["FAKE_GPUS"] = "9.0/132/H100"
    write_config(kfarm)
    count_suite(kfarm, 1, name="suite.yaml")
    kfarm.write("count.ptx", COUNT_PTX.replace("[%out], 7", "[%out+4], 7"))
    night(kfarm, "--on", "sim", status=1)
    assert open_ones(night(kfarm, status=1)) == [("count", "status")]
    kfarm.write("count.ptx", COUNT_PTX)
    night(kfarm)


def test_a_file_that_one_toolchain_cannot_build_outlives_a_night_without_that_toolchain(kfarm):
    write_hoard(kfarm, SMALL)
    source = (kfarm.folder / "hoard.cu").read_text()
    write_suite(kfarm, {"sources": ["hoard.cu"], "backend": "vendor"})
    toolchains = {"old": str(release("12.6")), "new": TOOLKIT}
    write_config(kfarm, on="none", toolchains=toolchains)
    night(kfarm)
    kfarm.write("hoard.cu", f"#if __CUDACC_VER_MINOR__ == 6\n#error no\n#endif\n{source}")
    night(kfarm, status=1)
    night(kfarm, "--toolchain", "new", status=1)
    kfarm.write("hoard.cu", source)
    night(kfarm, "--toolchain", "old")


def test_an_accepted_gap_covers_no_later_one(kfarm, fake_gpu):
    def play(first, second, status):
        args = [{"name": "out", "type": "u32", "count": "n", "output": True}, {"type": "u32", "value": 500}]
        case = {"source": "count.ptx", "entry": "count", "backend": "vendor", "grid": 1, "block": 1, "args": args}
        write_suite(kfarm, {**case, "name": "a", "sizes": {"n": first}}, {**case, "name": "b", "sizes": {"n": second}})
        return night(kfarm, status=status)

    write_config(kfarm)
    kfarm.write("count.ptx", COUNT_PTX)
    play(1, 1, 0)
    kfarm.write("count.ptx", COUNT_PTX.replace("[%out], 7", "[%out], 8"))
    accept(kfarm, play(2, 1, 3)["gaps"])
    play(2, 1, 0)
    play(2, 2, 3)
    accept(kfarm, play(2, 2, 3)["gaps"])
    play(2, 2, 0)
    play(2, 2, 0)


@pytest.mark.parametrize("suite, file, kernel", [("suite", "hoard", "renamed"), ("moved", "moved", "hoard")])
def test_a_night_follows_a_renamed_kernel_and_a_suite_that_is_renamed_with_its_file(kfarm, suite, file, kernel):
    count_suite(kfarm, 1)
    start(kfarm, suites=["count.yaml", "suite.yaml"])
    write_hoard(kfarm, LARGE)
    kfarm.write(f"{file}.cu", (kfarm.folder / "hoard.cu").read_text().replace("hoard", kernel))
    write_suite(kfarm, {**HOARD, "name": kernel, "entry": kernel, "source": f"{file}.cu"}, name=f"{suite}.yaml")
    write_config(kfarm, on="none", thresholds=ONLY_REGISTERS, suites=["count.yaml", f"{suite}.yaml"])
    assert open_ones(night(kfarm, status=1)) == [(kernel, "registers")]


def test_kernels_of_a_file_may_all_be_renamed_or_come_and_go(kfarm):
    def play(first, second):
        kfarm.write("two.cu", SCALE.replace("scale", first) + second)
        return night(kfarm)["summary"]["compared"]

    write_suite(kfarm, {"sources": ["two.cu"], "backend": "vendor"})
    write_config(kfarm, on="none")
    play("a", "__global__ void b() {}")
    assert play("c", "__global__ void d() {}") == 2
    assert play("c", f"#define N {LARGE}\n{HOARD_CODE}") == 1


@pytest.mark.parametrize("form", ["markdown", "junit"])
def test_a_report_has_no_character_that_a_reader_would_obey(kfarm, form):
    import_run(kfarm, "main", {"status": "compile-error", "message": "a\u009bb\u202ec"})
    text = kfarm("export", "--format", form).stdout
    assert re.search(r"a\?+b\?+c", text)


def test_two_toolchains_that_build_nothing_do_not_agree(kfarm):
    kfarm.write("hoard.cu", "#error no")
    row = ["--toolchain", release("12.6"), "--toolchain", release("12.9")]
    done = kfarm("bisect", write_suite(kfarm, HOARD), "--metric", "status", *row, status=3)
    assert "nothing was built" in done.stderr


def test_a_released_database_whose_last_night_lacks_a_regressed_case_still_knows_its_last_good_values(kfarm):
    (kfarm.folder / "kfarm.db").write_bytes(gzip.decompress((ROOT / "tests/data/format-2.db.gz").read_bytes()))
    for path, contents in query(kfarm, "SELECT path, bytes FROM sources WHERE run = 8"):
        (kfarm.folder / path).write_bytes(contents)
    known = set(query(kfarm, "SELECT case_name, metric, old FROM changes WHERE run = 8 AND accepted IS NULL"))
    [(later,)] = query(kfarm, "SELECT min(id) FROM run WHERE id > 8")
    query(kfarm, f"INSERT INTO night SELECT {later}, name, line, 1, report FROM night WHERE run = 8")
    query(kfarm, "DELETE FROM standard")
    write_config(kfarm, on="none")
    changes = night(kfarm, status=1)["changes"]
    assert known and known <= {(c["case"], c["metric"], c["old"]) for c in changes if not c["accepted"]}


def test_two_names_of_one_run_draw_a_warning(kfarm):
    import_run(kfarm, "main", {"registers": 8})
    assert "the same run" in kfarm("compare", "main", "latest").stderr


@pytest.mark.parametrize("narrower, edit", [(["--toolchain", "a"], {}), (["--arch", "sm_80"], {"flags": ["-DX"]})])
def test_a_narrower_night_is_no_base_for_a_branch(kfarm, narrower, edit):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@t", *words], cwd=kfarm.folder, check=True)

    write_hoard(kfarm, SMALL)
    git("init", "-q", "-b", "main")
    git("add", "hoard.cu")
    git("commit", "-q", "-m", "first")
    toolchains = {"a": TOOLKIT, "b": str(release("12.6"))}
    start(kfarm, toolchains=toolchains, archs=["sm_80", "sm_90"])
    night(kfarm, *narrower)
    git("checkout", "-q", "-b", "topic")
    write_hoard(kfarm, LARGE)
    write_suite(kfarm, {**HOARD, **edit})
    report = night(kfarm, "--merge-base", "main", status=1)
    assert (report["base"], len(open_ones(report))) == (1, 4)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text + "\n]",
        lambda text: "",
        lambda text: text.replace('"reports"', '"report"'),
        lambda text: text.replace('"junit"', '"xunit"'),
        lambda text: text.replace('"suites"', '"cases"'),
        None,
    ],
)
def test_a_config_that_cannot_be_read_is_told_as_it_last_stood(kfarm, damage):
    config = kfarm.folder / "nightly.yaml"
    count_suite(kfarm, 1, name="suite.yaml")
    with Hook() as hook:
        write_config(kfarm, on="none", reports={"junit": "junit.xml"}, webhooks=[hook.url])
        night(kfarm)
        config.write_text(damage(config.read_text())) if damage else config.unlink()
        assert "nightly.yaml" in night(kfarm, status=2)["reason"]
    assert [notice["verdict"] for _, notice in hook.taken] == ["incomplete"]
    assert 'errors="1"' in (kfarm.folder / "junit.xml").read_text()
    assert query(kfarm, "SELECT verdict FROM nights") == [("clean",), ("incomplete",)]


@pytest.mark.parametrize("text", ["", "reports: {junit: junit.xml}", "[]", "text", "suites:"])
def test_a_first_config_without_suites_is_a_mistake(kfarm, text):
    assert "nightly.yaml" in kfarm("nightly", kfarm.write("nightly.yaml", text), status=2).stderr
