"""A project whose kernels are templates with very long names, and a day's work on it."""

import json
import subprocess

from nights import HOARD, write_config

TEMPLATE = HOARD.replace('extern "C"', "namespace deep { template <class T>") + "}\n"


def arguments(count):
    """Over 30 of them make a symbol that the C++ run-time library does not demangle."""
    return "List<" + ", ".join(f"ArgumentWithQuiteALongName{i:03}" for i in range(count)) + "> "


def write_project(kfarm, values):
    types = "".join(f"struct ArgumentWithQuiteALongName{i:03};\n" for i in range(41))
    instances = "".join(
        f"template __global__ void deep::hoard<{arguments(count)}>(float *, const volatile float *);\n"
        for count in (1, 8, 9, 40, 41)
    )
    kfarm.write("deep.cu", f"#define N {values}\ntemplate <class...> struct List;\n{types}{TEMPLATE}{instances}")
    cases = [{"sources": "deep.cu"}, {"name": f"deep::hoard<{arguments(8)}>", "source": "deep.cu"}]
    kfarm.write("suite.yaml", json.dumps({"defaults": {"backend": "vendor"}, "cases": cases}))
    write_config(kfarm)


def import_build(kfarm):
    command = ["nvcc", "-arch=sm_90", "-Xptxas=-v", "-cubin", "deep.cu"]
    log = subprocess.run(command, cwd=kfarm.folder, capture_output=True, text=True, check=True).stderr
    kfarm("import", kfarm.write("build.log", " ".join(command) + "\n" + log).name)


def night(kfarm, status):
    return kfarm.json("nightly", "nightly.yaml", "--on", "none", status=status)
