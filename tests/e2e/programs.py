"""Whole programs over a stand-in driver that runs their launches on the simulator; see stand_in/."""

import subprocess
from pathlib import Path

from harness import PLAIN_PROGRAM, ROOT

SOURCES = ROOT / "tests/e2e/stand_in"
PTX = SOURCES / "program.ptx"


def build(folder: Path) -> Path:
    """The program finds the stand-in by its own run path, so kfarm itself sees no GPU."""
    cc = ["cc", "-std=c11", "-D_GNU_SOURCE", f"-I{ROOT}", "-pthread"]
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
    return ["--", "env", f"STAND_IN_DEVICE={stand_in / 'device'}", stand_in / "program", ptx, *arguments]
