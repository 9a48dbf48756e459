"""`capture` and `exec` with what only a real driver has. These need a GPU of sm_90."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from harness import PTXAS, ROOT

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="no GPU")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = tmp_path_factory.mktemp("attributes") / "program"
    source = ROOT / "tests/kernels/attributes.cu"
    subprocess.run([Path(PTXAS).with_name("nvcc"), "-arch=sm_90", source, "-o", built], check=True)
    return built


@pytest.mark.parametrize(
    "arguments",
    ["cluster", "cooperative", "early", "atomics", "managed", "pool"]
    + [f"{kind} graph" for kind in ("plain", "cluster", "cooperative", "early")],
)
def test_a_program_is_captured_tuned_and_prints_the_same(kfarm, program, arguments):
    kfarm.env["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    command = [program, *arguments.split()]
    usual = subprocess.check_output(command, text=True)
    tuned = kfarm("tune", "-o", "out", "--budget", 4, "--", *command)
    (case,) = yaml.safe_load((kfarm.folder / "out/suite.yaml").read_text())["cases"]
    assert (case.get("cluster"), case.get("cooperative")) == (
        [4, 1, 1] if "cluster" in arguments else None,
        True if "cooperative" in arguments else None,
    )
    assert tuned.stdout == kfarm("exec", "out/plan", "--report", "report", "--", *command).stdout == usual
    report = json.loads((kfarm.folder / "report").read_text())
    assert report["launches"] == case["captured"]["launches"]
    assert report["substituted"] == (0 if arguments == "cooperative graph" else report["launches"]), (
        report,
        tuned.stderr,
    )
