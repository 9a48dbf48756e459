"""A suite sends only its project's files, and its names are printable."""

import json

import numpy
import pytest
from farm import Farm

KERNEL = 'extern "C" __global__ void k(float *out) { *out = 1; }\n'
REFUSAL = "is no part of the project"


def write_project(kfarm, lines="", checkout=True, **keys):
    """The project is home/project, and its suite lies one folder down."""
    if checkout:
        (kfarm.folder / "home/project/.git").mkdir(parents=True, exist_ok=True)
    for name in "home/private.txt", "home/other/secret.h", "home/project/include/own.h", "home/project/.env":
        kfarm.write(name, "// text\n")
    numpy.save(kfarm.folder / "home/other/data.npy", numpy.ones(1, "f4"))
    kfarm.write("home/project/kernels/k.cu", lines.format(home=kfarm.folder / "home") + "\n" + KERNEL)
    case = {"name": "k", "source": "k.cu", "backend": "vendor", **keys}
    return kfarm.write("home/project/kernels/suite.yaml", json.dumps({"cases": [case]}))


def launch(**keys):
    return {"grid": 1, "block": 1, "args": [{"name": "out", "type": "f32", "count": 1, **keys}]}


@pytest.mark.parametrize(
    "lines, keys",
    [
        ('#if 0\n#include "../../private.txt"\n#endif', {}),
        ('#include "{home}/other/secret.h"', {}),
        ('#include "link.h"', {}),
        ('#include "../.env"', {}),
        ('#define NAME "../../other/secret.h"\n#include NAME', {}),
        ("#include <secret.h>", {"include_dirs": "../../other"}),
        ("", {"flags": "-include ../../private.txt"}),
        ("", {"source": "../../other/secret.h"}),
        ("", launch(file="../../other/data.npy")),
        ("", launch(expect="raw(../../private.txt)")),
    ],
)
def test_a_farm_gets_no_file_from_outside(kfarm, lines, keys):
    suite = write_project(kfarm, lines, **keys)
    (suite.parent / "link.h").symlink_to("../../other/secret.h")
    farm = Farm(kfarm)
    farm.agent("a")
    assert REFUSAL in kfarm("run", suite, "--on", "sim", status=2).stderr
    assert not [path for path in farm.dir.rglob("*") if path.is_file() and b"// text" in path.read_bytes()]


@pytest.mark.parametrize("checkout", [True, False])
def test_a_farm_gets_the_projects_headers_and_what_the_user_allows(kfarm, checkout):
    Farm(kfarm).agent("a")
    kfarm("run", write_project(kfarm, '#include "../include/own.h"', checkout), "--on", "none")
    suite = write_project(kfarm, '#include "../../private.txt"', checkout)
    assert "KFARM_ALLOW_FILES" in kfarm("run", suite, "--on", "none", status=2).stderr
    kfarm("run", suite, "--on", "none", env={"KFARM_ALLOW_FILES": "/nowhere:home/private.txt"})


def test_a_local_run_takes_ordinary_headers_from_anywhere_but_no_private_file(kfarm):
    suite = write_project(kfarm, '#include "{home}/other/secret.h"')
    suite.chmod(0o644)
    (kfarm.folder / "home/other/secret.h").chmod(0o644)
    kfarm("check", suite)
    (kfarm.folder / "home/other/secret.h").chmod(0o600)
    assert REFUSAL in kfarm("check", suite, status=2).stderr
    assert REFUSAL in kfarm("check", write_project(kfarm, '#include "../../private.txt"'), status=2).stderr


@pytest.mark.parametrize(
    "keys, code",
    [
        ({"name": "a\nRun 9: 1 pass"}, "000A"),
        ({"name": "a\x9b31m"}, "009B"),
        ({"variants": [{"name": "a\u202eb"}]}, "202E"),
        ({"vars": {"NOTE": "\x1b[31m"}}, "001B"),
        ({"\x1b[31m": 1}, "001B"),
        (launch(name="a\tb"), "0009"),
    ],
)
def test_names_are_one_printable_line(kfarm, keys, code):
    error = kfarm("check", write_project(kfarm, **keys), status=2).stderr
    assert f"U+{code}" in error and error.strip().isprintable()
