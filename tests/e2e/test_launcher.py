"""The launcher that `tune --export` writes: it runs the winner only where all of its facts hold."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PTXAS, ROOT, needs_cuda

FILES = ROOT / "tests/kernels/backend"

RUNS = {
    "as tuned": "winner",
    "another block": "original",
    "another grid": "original",
    "another argument": "original",
    "another member": "original",
    "a member that is not read": "winner",
    "another variable": "original",
    "dynamic shared memory": "original",
    "misaligned": "original",
    "one buffer": "original",
    "one allocation": "original",
    "one allocation, apart": "winner",
    "one allocation, overlapping": "original",
    "as tuned again": "winner",
    "rewritten table": "original",
}

IDLE = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry idle() { ret; }\n"


def run_host(kfarm, *sources, **env):
    toolkit = Path(PTXAS).resolve().parents[1]
    kfarm("tune", FILES / "launcher.yaml", "--on", "sim", "--export", "out")
    folders = ["-I.", f"-I{toolkit}/include", f"-L{toolkit}/lib64/stubs"]
    subprocess.run(
        ["cc", "-Wall", "-Werror", *folders, "-xc", FILES / "launcher_host.c.in", *sources],
        cwd=kfarm.folder,
        check=True,
    )
    done = subprocess.run(["./a.out"], cwd=kfarm.folder, env={**os.environ, **env}, capture_output=True, text=True)
    assert dict(line.split(": ") for line in done.stdout.splitlines()) == RUNS
    return done


@needs_cuda
def test_each_broken_fact_leads_to_the_original(kfarm):
    done = run_host(kfarm, FILES / "launcher_driver.c.in", NO_KERNEL_RUNS="1")
    symbols = {"winner": "mix", "original": "mix_kfarm_original"}
    assert done.stderr.split() == [symbols[kernel] for kernel in RUNS.values()]

    out = kfarm.folder / "out"
    assert "the host never rewrites order" in json.loads((out / "winner.json").read_text())["assumptions"]
    assert "relies on" not in (out / "fallback.ptx").read_text()
    assert all(f".entry {symbol}(" in (out / "launcher.ptx").read_text() for symbol in symbols.values())


@needs_cuda
@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="no GPU")
def test_every_launch_is_right_on_a_gpu(kfarm):
    run_host(kfarm, "-lcuda")


def test_the_header_compiles_whatever_a_var_holds(kfarm):
    odd = ["a /* b", "a // b", "end\\", 'odd "', "it's", "??/", "## a"]
    sound = {"TEXT": '"a /* \\" b"', "SUM": "(1 + 2)"}
    kfarm.write("idle.ptx", IDLE)
    names = {f"ODD{i}": text for i, text in enumerate(odd)} | sound
    case = {"name": "idle", "source": "idle.ptx", "backend": "vendor", "grid": 1, "block": 1, "args": [], "vars": names}
    suite = kfarm.write("suite.yaml", json.dumps({"cases": [case]}))
    kfarm("tune", suite, "--on", "sim", "--objective", "registers", "--export", "out")
    host = '#include "out/winner.h"\nint main(void) { return KFARM_VAR_SUM != 3 || strlen(KFARM_VAR_TEXT) != 8; }\n'
    subprocess.run(["cc", "-std=c11", "-Wall", "-Werror", kfarm.write("host.c", host)], cwd=kfarm.folder, check=True)
    subprocess.run([kfarm.folder / "a.out"], check=True)
