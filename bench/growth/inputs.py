"""Inputs of any size: sources, suites, logs and repositories."""

import json
import subprocess
from pathlib import Path


def kernel(name: str, statements: int, flavour: int = 0) -> str:
    """A loop, branches and loads, which give the compilers something to do."""
    steps = "".join(
        f"    if (x[(i + {k}) % n] > {(k * 7 + flavour) % 13}) v = v * {k % 5 + 3} + x[(i + {3 * k}) % n];\n"
        if k % 4 == 0
        else f"    v = (v ^ (v >> {k % 11 + 3})) * {2 * (k + flavour) + 1}u;\n"
        for k in range(statements)
    )
    return f"""extern "C" __global__ void {name}(unsigned *y, const unsigned *x, int n) {{
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {{
    unsigned v = x[i];
{steps}    y[i] = v;
  }}
}}
"""


def source(kernels: int = 1, statements: int = 8, flavour: int = 0) -> str:
    Path("kernels.cu").write_text("".join(kernel(f"k{k}", statements, k + flavour) for k in range(kernels)))
    return "kernels.cu"


def suite(kernels: int = 1, elements: int = 1024, statements: int = 8, flavour: int = 0, **keys: object) -> str:
    arguments = [
        {"name": "y", "type": "u32", "count": elements, "output": True},
        {"name": "x", "type": "u32", "count": elements, "fill": "randint(0, 16)"},
        {"name": "n", "type": "i32", "value": elements},
    ]
    case = {"source": source(kernels, statements, flavour), "grid": elements // 256, "block": 256, "args": arguments}
    cases = [case | {"name": f"k{k}"} | keys for k in range(kernels)]
    Path("suite.yaml").write_text(json.dumps({"suite": "growth", "cases": cases}, indent=1))
    return "suite.yaml"


def log(kernels: int, later: bool = False) -> str:
    """A build's log. In the later one, a kernel in ten takes more registers."""
    path = Path("later.log" if later else "build.log")
    path.write_text(
        "".join(
            f"ptxas info    : Compiling entry function 'k{k}' for 'sm_90'\n"
            f"ptxas info    : Function properties for k{k}\n"
            "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
            f"ptxas info    : Used {20 + k % 90 + 24 * (later and k % 10 == 0)} registers\n"
            for k in range(kernels)
        )
    )
    return str(path)


def repository(commits: int) -> str:
    """A history in whose last third the kernel has a shared array. Returns its first commit."""

    def git(*words: str) -> str:
        return subprocess.check_output(["git", "-c", "user.name=bench", "-c", "user.email=", *words], text=True)

    git("init", "-q")
    for commit in range(commits):
        suite(flavour=commit)
        if 3 * commit >= 2 * commits:
            text = Path("kernels.cu").read_text()
            Path("kernels.cu").write_text(
                text.replace("y[i] = v;", "__shared__ volatile unsigned s[256]; s[threadIdx.x] = y[i] = v;")
            )
        git("add", "suite.yaml", "kernels.cu")
        git("commit", "-q", "-m", f"Step {commit}")
    return git("rev-list", "--max-parents=0", "HEAD").strip()
