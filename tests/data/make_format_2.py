"""How format-2.db.gz and format-2-long-names.db.gz were made, on a host with CUDA and faketime:

unshare -rum python3 make_format_2.py KFARM_0_1_0 OUT
"""

import gzip
import json
import os
import socket
import subprocess
import sys
from datetime import date
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from conftest import THE_REST
from harness import ROOT, Kfarm, wait_for
from long_names import import_build, night, write_project
from nights import write_config, write_hoard

from suites import count_suite, scale_suite, write_suite

LOG = """ptxas info    : Compiling entry function 'blur' for 'sm_90'
ptxas info    : Function properties for blur
    16 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads
ptxas info    : Used 40 registers, 1024 bytes smem
"""


def runs(kfarm):
    suite = scale_suite(kfarm, params={"FACTOR": [2, 3, "oops"]})
    (kfarm.folder / suite).rename(kfarm.folder / "scale.yaml")
    kfarm("run", "scale.yaml", "--on", "sim", "--label", "first", "--commit", "0123abcd", status=1)
    kfarm("run", count_suite(kfarm, 2, rounds="10 + 10 * v"), "--on", "gpu")
    kfarm("tune", count_suite(kfarm, 6, rounds="100 - 10 * v", name="search.yaml"), "--on", "gpu", "--budget", 4)
    kfarm("import", kfarm.write("build.log", LOG).name, "--label", "imported", "--date", "2025-06-01")


def nights(kfarm):
    kfarm.write("other.cu", '#include "hoard.cu"\n')
    cases = [
        {"name": name, "source": f"{name}.cu", "entry": "hoard", "backend": "vendor"} for name in ("hoard", "other")
    ]
    write_suite(kfarm, *cases)
    write_config(kfarm)
    write_hoard(kfarm, 8)
    kfarm("nightly", "nightly.yaml", "--on", "none")
    write_hoard(kfarm, 48)
    changes = kfarm.json("nightly", "nightly.yaml", "--on", "none", status=1)["changes"]
    for change in changes:
        if change["case"] == "other":
            kfarm("accept", change["id"], "--note", "it needs them")
    kfarm("nightly", "nightly.yaml", "--on", "none", status=1)


def killed_run(kfarm):
    run = kfarm.start("run", count_suite(kfarm, 2, rounds=4000000000, name="endless.yaml"), "--on", "sim")
    wait_for(lambda: "running" in json.dumps(kfarm.json("status")["runs"][0]), "the run to start")
    run.kill()
    kfarm.finish()


def long_names(kfarm):
    write_project(kfarm, 8)
    import_build(kfarm)
    night(kfarm, 0)
    write_project(kfarm, 48)
    longest = max(night(kfarm, 1)["changes"], key=lambda change: len(change["case"]))
    kfarm("accept", longest["id"], "--note", "it needs them")


def main():
    """In namespaces of its own, so that the file names no real host or folder."""
    socket.sethostname("build-host")
    subprocess.run(["mount", "-t", "tmpfs", "none", "/srv"], check=True)
    folder = Path("/srv/kernels")
    folder.mkdir()
    build = ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}", ROOT / "tests/e2e/fake_driver.c", "-xc", "-"]
    subprocess.run([*build, "-o", folder / "libcuda.so.1"], input=THE_REST, text=True, check=True)
    kfarm = Kfarm(folder, folder / "cache")
    kfarm.program = "kfarm"
    kfarm.env.update(PATH=f"{Path(sys.argv[1]).resolve().parent}:{os.environ['PATH']}", LD_LIBRARY_PATH=str(folder))
    # A date that is past wherever the tests run.
    days_back = (date.today() - date(2025, 7, 1)).days
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
    kfarm.env.update(LD_PRELOAD=str(library), FAKETIME=f"-{days_back}d", FAKETIME_DONT_FAKE_MONOTONIC="1")
    for step in [long_names] if "long-names" in sys.argv[2] else [runs, nights, killed_run]:
        step(kfarm)
    kfarm("backup", "copy.db")
    Path(sys.argv[2]).write_bytes(gzip.compress((folder / "copy.db").read_bytes(), mtime=0))


main()
