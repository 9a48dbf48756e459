"""A night's reports, as the programs that they are for read them."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import xml.etree.ElementTree as XML
from contextlib import closing

import junitparser
import pytest
from harness import ROOT, needs_cuda, require
from nights import write_config, write_hoard

from suites import write_suite

pytestmark = needs_cuda

LNT = shutil.which("lnt", path=f"{ROOT}/build/lnt/bin:{os.environ['PATH']}")
NAME = "<b>|[x](y) @all `&"


@pytest.fixture
def regressed(kfarm):
    case = {"source": "hoard.cu", "entry": "hoard", "backend": "vendor"}
    write_suite(kfarm, {**case, "name": NAME}, {**case, "name": "elsewhere", "archs": ["sm_75"]})
    write_config(kfarm, on="none", archs=["sm_80"])
    write_hoard(kfarm, 40)
    kfarm("nightly", "nightly.yaml")
    write_hoard(kfarm, 60)
    return kfarm.json("nightly", "nightly.yaml", status=1)


def test_junitparser_reads_a_regression_as_a_failure_and_markdown_keeps_names_text(kfarm, regressed):
    kfarm("export", "--format", "junit", "-o", "junit.xml")
    [suite] = junitparser.JUnitXml.fromfile(str(kfarm.folder / "junit.xml"))
    assert (suite.tests, suite.failures, suite.skipped) == (2, 1, 1)
    [failure] = next(iter(suite)).result
    assert isinstance(failure, junitparser.Failure) and NAME in failure.message
    page = kfarm("export", "--format", "markdown").stdout
    assert regressed["changes"][0]["id"] in page and "regressed" in page and NAME not in page


def test_a_real_lnt_takes_both_exports(kfarm, regressed):
    require(LNT, "llvm-lnt")
    instance = kfarm.folder / "lnt"
    subprocess.run([LNT, "create", instance], check=True, capture_output=True)
    shutil.copy(ROOT / "configs/lnt/kfarm.yaml", instance / "schemas")
    for form, schema in (("lnt", "nts"), ("lnt-kfarm", "kfarm")):
        kfarm("export", "--format", form, "-o", "report.json")
        subprocess.run([LNT, "import", instance, kfarm.folder / "report.json", "--testsuite", schema], check=True)
    result = kfarm.json("export")["results"][0]
    with closing(sqlite3.connect(instance / "data/lnt.db")) as db:
        assert db.execute("SELECT code_size FROM NT_Sample").fetchall() == [(result["code_bytes"],)]
        assert db.execute("SELECT registers FROM kfarm_Sample").fetchall() == [(result["registers"],)]


def test_junit_has_only_the_attributes_that_jenkins_takes(kfarm, regressed):
    """As junit-10.xsd of its xUnit plugin lists them."""
    counts = {"name", "tests", "failures", "errors"}
    allowed = {"testsuites": counts, "testsuite": {*counts, "skipped"}, "testcase": {"name", "classname", "time"}}
    for element in XML.fromstring(kfarm("export", "--format", "junit").stdout).iter():
        assert set(element.keys()) <= allowed.get(element.tag, {"type", "message"})


def test_markdown_fits_a_comment_however_long_its_cells(kfarm):
    params = {f"PARAMETER_{i}": "*" * 9 for i in range(17)}
    for sign in (1, -1):
        common = {"suite": "s", "arch": "sm_90", "status": "compiled", "params": params, "toolchain": "<" * 200}
        results = [{**common, "case": f"k{i}", "registers": 64 + 8 * sign * (-1) ** i} for i in range(200)]
        results += [{**common, "case": f"only{sign}{i}"} for i in range(20)]
        kfarm("import", kfarm.write("run.json", json.dumps({"results": results})))
    page = kfarm("compare", 1, 2, "--format", "markdown", status=1).stdout
    left_out = [int(count) for count in re.findall(r"^and (\d+) more", page, re.M)]
    assert len(page) < 65536 and page.count("| s/k") + sum(left_out) == 200
