"""The examples in the README and the manual work as they are typed."""

import re
import shutil
import sqlite3
import subprocess

import pytest
import yaml
from harness import PLAIN_PROGRAM, PTXAS, ROOT, require
from network import Network
from test_import_binaries import configure
from test_schemas import complaints

PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("**/*.md"))]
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

# A reader waits for a server before typing the next line, and ends it at last.
PROLOGUE = """
set -e -o pipefail
trap 'kill -INT $(jobs -p) 2>/dev/null || true; wait' EXIT
listening() { until (: </dev/tcp/127.0.0.1/7421) 2>/dev/null; do kill -0 $!; sleep 0.05; done; }
"""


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
    return kfarm


@pytest.fixture
def host():
    """The pages use fixed ports."""
    network = Network("docs")
    yield Network.inside(network.hub)
    network.close()


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands(reader, host, page):
    if page == "database.md":
        reader("run", "suite.yaml")
    if page == "backend.md" and not PTXAS:
        pytest.skip("a cubin needs a CUDA toolkit")
    if page == "import.md":
        require(PTXAS and shutil.which("cmake") and shutil.which("cuobjdump"), "CUDA, cmake and cuobjdump")
        configure(reader.folder)
    # `make` is what runs this test.
    lines = [line for line in "".join(blocks(page, "sh")).splitlines() if not line.startswith("make ")]
    script = re.sub(r"&( +#.*)?$", "& listening", "\n".join(lines), flags=re.M)
    command = [*host, "bash", "-c", PROLOGUE + script]
    done = subprocess.run(command, cwd=reader.folder, env=reader.env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", pages_with("sql"))
def test_queries(reader, page):
    reader("run", "suites/starter/suite.yaml")
    for query in blocks(page, "sql"):
        assert sqlite3.connect(reader.folder / "kfarm.db").execute(query).fetchall()


@pytest.mark.parametrize("page", pages_with("yaml"))
def test_pieces_of_suites_and_configs(page):
    for piece in filter(None, map(yaml.safe_load, blocks(page, "yaml"))):
        if "toolchains" in piece:
            assert complaints("agent.json", piece) == []
        else:
            case = {"name": "k", "source": "k.cu", **piece}
            assert complaints("suite.json", piece if "cases" in piece else {"cases": [case]}) == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = PATHS[page].parent
    for target, _, heading in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", PAGES[page])):
        path = folder / target if target else PATHS[page]
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], target
