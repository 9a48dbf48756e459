"""Whole programs over a stand-in driver that runs their launches on the simulator; see stand_in/.

On a host with an H100, KFARM_TEST_DRIVER=real gives the programs the real driver; kfarm itself keeps to the simulator.
"""

import os
import subprocess
from pathlib import Path

from harness import PLAIN_PROGRAM, PTXAS, ROOT

SOURCES = ROOT / "tests/e2e/stand_in"
PTX = SOURCES / "program.ptx"
PTX_FOR_SM_90 = PTX.read_text().replace("7.0\n.target sm_75", "8.0\n.target sm_90")
# The same sums, if the launch has clusters of two blocks.
PTX_FOR_PAIRS = PTX_FOR_SM_90.replace("mov.u32 %a, %nctaid.x;", "mov.u32 %a, %nclusterid.x; shl.b32 %a, %a, 1;")
IS_REAL = os.environ.get("KFARM_TEST_DRIVER") == "real"


def build(folder: Path) -> Path:
    """The program finds the stand-in by its own run path, so kfarm itself sees no GPU."""
    cc = ["cc", "-std=c11", "-D_GNU_SOURCE", f"-I{ROOT}", "-pthread"]
    if IS_REAL:
        stubs = Path(PTXAS).resolve().parents[1] / "lib64/stubs"
        subprocess.run([*cc, SOURCES / "program.c", f"-L{stubs}", "-lcuda", "-o", folder / "program"], check=True)
        return folder
    driver = folder / "libcuda.so.1"
    libraries = subprocess.check_output(["pkg-config", "--libs", "gnutls", "libsodium", "jansson"], text=True).split()
    for command in (
        [SOURCES / "device.c", PLAIN_PROGRAM.with_name("libkfarm.a"), *libraries, "-lm", "-o", folder / "device"],
        [SOURCES / "driver.c", "-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libcuda.so.1", "-o", driver],
        [SOURCES / "program.c", driver, f"-Wl,-rpath,{folder}", "-o", folder / "program"],
    ):
        subprocess.run([*cc, *command], check=True)
    return folder


def words(stand_in: Path, *arguments: str, ptx: Path = PTX) -> list:
    setting = "CUDA_VISIBLE_DEVICES=0" if IS_REAL else f"STAND_IN_DEVICE={stand_in / 'device'}"
    return ["--", "env", setting, stand_in / "program", ptx, *arguments]
