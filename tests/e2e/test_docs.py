"""The examples in the README and the manual work as they are typed."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys

import programs
import pytest
import yaml
from harness import PLAIN_PROGRAM, PTXAS, ROOT, require
from network import Network
from package import require_modules
from test_import_binaries import configure
from test_schemas import complaints
from transcripts import Shell, agrees, steps_of

PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("**/*.md"))]
# A reference page goes by its name alone.
PATHS = {str(path.relative_to(ROOT)).removeprefix("docs/reference/"): path for path in PATHS}
PAGES = {name: path.read_text() for name, path in PATHS.items()}

GEMM = """
#ifndef TILE
#define TILE 16
#endif
__device__ float dot(const float *a, const float *b, int row, int column, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    return sum;
}
__global__ void gemm(float *c, const float *a, const float *b, int n)
{
    const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    if (row < n && column < n)
        c[row * n + column] = dot(a, b, row, column, n);
}
__global__ void gemm_plain(float *c, const float *a, const float *b, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n * n)
        c[i] = dot(a, b, i / n, i % n, n);
}
"""

# With no GPU, the guide's program is that of the tests, over their stand-in driver, and its search is short.
NO_GPU = """
build() {{ printf '#!/bin/sh\\nexec %s\\n' '{program}' | install /dev/stdin programs; }}
build
nvcc() {{ local source=${{@: -1}}; test -f "{root}/${{source#$checkout/}}" && build; }}
kfarm() {{ if [ $1 = tune ]; then command kfarm tune --budget 4 "${{@:2}}"; else command kfarm "$@"; fi; }}
"""
GPU_PAGES = ("README.md", "docs/guides/program.md")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.S | re.M)


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


@pytest.fixture
def reader(kfarm):
    """A folder with the files that the pages speak of."""
    kfarm.write("suite.yaml", blocks("suites.md", "yaml")[0])
    for name in ("gemm.cu", "kernel.cu"):
        kfarm.write(name, GEMM)
    for name in ("suites", "configs"):
        shutil.copytree(ROOT / name, kfarm.folder / name)
    for name in ("build", "kfarm/bin"):
        (kfarm.folder / name).mkdir(parents=True)
        (kfarm.folder / name / "kfarm").symlink_to(PLAIN_PROGRAM)
    kfarm.env["PATH"] = f"{kfarm.folder}/kfarm/bin:{kfarm.env['PATH']}"
    for role in ("AUTHOR", "COMMITTER"):
        kfarm.env.update({f"GIT_{role}_NAME": "reader", f"GIT_{role}_EMAIL": "reader@localhost"})
    return kfarm


@pytest.fixture
def host():
    """The pages use fixed ports, and show and dial the host's name."""
    network = Network("docs")
    yield [
        *Network.inside(network.hub),
        "unshare",
        "--uts",
        "sh",
        "-c",
        'echo localhost >/proc/sys/kernel/hostname; exec "$@"',
        "-",
    ]
    network.close()


@pytest.fixture
def shell(reader, host):
    session = Shell(host, reader.folder, reader.env)
    yield session
    session.close()


def has_the_manuals_toolkit():
    """Another gives other registers, so there the commands need only succeed."""
    return bool(PTXAS) and "release 13.0" in subprocess.check_output([PTXAS, "--version"], text=True)


def prepare(page, reader, shell, request):
    if page in ("database.md", "api.md"):
        reader("run", "suite.yaml", "--no-estimate")
    if page == "backend.md" and not PTXAS:
        pytest.skip("a cubin needs a CUDA toolkit")
    if page == "toolchains.md":
        require(os.path.exists("/usr/local/cuda"), "a toolkit in /usr/local/cuda")
    if page == "import.md":
        require(PTXAS and shutil.which("cmake"), "CUDA and cmake")
        configure(reader.folder)
    if page in ("triton.md", "shapes.md"):
        require_modules("triton")
        shell.type(f"export KFARM_PYTHON={sys.executable}; pip() {{ :; }}")
    if page == "shapes.md":
        (case,) = yaml.safe_load(blocks("triton.md", "yaml")[0])["cases"]
        case |= {"source": "suites/triton/rows.py", **yaml.safe_load(blocks(page, "yaml")[0])}
        reader.write("suite.yaml", yaml.safe_dump({"cases": [case]}, sort_keys=False))
    if page in GPU_PAGES:
        _, *words = programs.words(request.getfixturevalue("stand_in"), "steps")
        shell.type(NO_GPU.format(root=ROOT, program=" ".join(map(str, words))))


def refresh(page, outputs):
    """An output that was shortened by hand stays, for as long as it is true."""
    text = PAGES[page]
    for step, command, printed in reversed(outputs):
        kept = step.shown if "..." in step.shown and agrees(step.shown, printed) else printed
        text = f"{text[: step.span[0]]}$ {command}\n{kept}{text[step.span[1] :]}"
    PATHS[page].write_text(text)


@pytest.mark.parametrize("page", sorted({*pages_with("sh"), *pages_with("console")}))
def test_commands(reader, shell, request, page):
    prepare(page, reader, shell, request)
    steps = steps_of(PAGES[page], also_typed=["text"] if page in GPU_PAGES else [])
    outputs = [(step, *shell.follow(step)) for step in steps]
    assert outputs
    outputs = [output for output in outputs if output[0].shown is not None]
    if os.environ.get("KFARM_DOCS") == "refresh":
        refresh(page, outputs)
    elif has_the_manuals_toolkit():
        for step, command, printed in outputs:
            assert agrees(step.shown, printed), f"`{command}` now prints this; KFARM_DOCS=refresh takes it:\n{printed}"


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("Run 1:  4 pass in ~7.25 us\nmore\nid 0a1b2c3d4e5f\n", True),
        ("Run 1: 3 pass in ~1.5 us\nid 0a1b2c3d4e5f\n", False),
        ("Run 1: 4 wrong in ~1.5 us\nid 0a1b2c3d4e5f\n", False),
        ("Run 1: 4 pass in ~1.5 us\nid 0a1b2c3d4e5f\nwarning\n", False),
    ],
)
def test_an_output_may_differ_only_in_times_and_ids(printed, expected):
    assert agrees("Run 1: 4 pass in ~1.5 us\n...\nid ffffffffffff\n", printed) == expected


def test_the_readmes_python_is_that_of_the_guide():
    """test_python_guide.py runs the guide's. Only the launch, which needs a GPU, is the README's own."""
    decorated, tuned = blocks("README.md", "python")
    assert decorated.split("\n\n")[0] in PAGES["docs/guides/kernel.md"]
    assert tuned in PAGES["docs/guides/kernel.md"]


@pytest.mark.parametrize("page", pages_with("sql"))
def test_queries(reader, page):
    reader("run", "suites/starter/suite.yaml")
    for query in blocks(page, "sql"):
        assert sqlite3.connect(reader.folder / "kfarm.db").execute(query).fetchall()


@pytest.mark.parametrize("page", pages_with("yaml"))
def test_pieces_of_suites_and_configs(page):
    for piece in filter(None, map(yaml.safe_load, blocks(page, "yaml"))):
        if "suites" in piece:
            assert complaints("nightly.json", {"on" if key is True else key: piece[key] for key in piece}) == []
        elif "toolchains" in piece:
            assert complaints("agent.json", piece) == []
        else:
            case = {"name": "k", "source": "k.cu", **piece}
            assert complaints("suite.json", piece if "cases" in piece else {"cases": [case]}) == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = PATHS[page].parent
    prose = re.sub(r"```.*?```|`[^`]*`", "", PAGES[page], flags=re.S)
    for target, _, heading in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", prose)):
        path = folder / target if target else PATHS[page]
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], target
