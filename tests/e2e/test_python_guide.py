"""The Python guide prints what it says, from the checkout and from a wheel in a fresh environment."""

import os
import re
import subprocess
import sys

from harness import ROOT, needs_cuda, require
from package import kf, require_modules  # noqa: F401

# ruff: noqa: F811

GUIDE = (ROOT / "docs/guides/kernel.md").read_text()
EXAMPLES = re.findall(r"^```python\n((?:(?!```).*\n)*)```\n\n```text\n((?:(?!```).*\n)*)```", GUIDE, re.M)


def check_examples(python, examples, folder, env):
    (folder / "guide.py").write_text("".join(code for code, _ in examples))
    done = subprocess.run([python, "guide.py"], cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert done.stdout == "".join(output for _, output in examples) != "", done.stderr


@needs_cuda
def test_the_guide(kf, kfarm):
    require_modules("pandas", "triton")
    check_examples(sys.executable, EXAMPLES, kfarm.folder, {**os.environ, "PYTHONPATH": str(ROOT / "python")})


def test_the_notebook(kf, kfarm, monkeypatch):
    require_modules("pandas", "nbclient", "ipykernel")
    import nbclient
    import nbformat

    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"), prepend=os.pathsep)
    for name in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(kfarm.folder / "jupyter"))
    notebook = nbformat.read(ROOT / "docs/guides/python.ipynb", as_version=4)
    nbformat.validate(notebook)
    table = nbclient.execute(notebook).cells[-1].outputs[0].data["text/plain"]
    statuses = dict(re.findall(r"^\d+ +(\d+) +(\w+)", table, re.M)[:4])
    assert statuses == {"64": "pass", "96": "wrong", "128": "pass", "256": "pass"}


def test_a_wheel_needs_no_toolkit_but_that_of_pip(kfarm):
    wheel = os.environ.get("KFARM_WHEEL")
    require(wheel, "$KFARM_WHEEL, the path of what scripts/wheel wrote")
    fresh = kfarm.folder / "fresh"
    subprocess.run([sys.executable, "-m", "venv", fresh], check=True)
    subprocess.run([fresh / "bin/pip", "install", "-q", "--no-compile", f"{wheel}[cuda]"], check=True)
    env = {"PATH": "/nowhere", "KFARM_CACHE": str(kfarm.folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}
    check_examples(fresh / "bin/python", EXAMPLES[:1], kfarm.folder, env)

    doctor = subprocess.run([fresh / "bin/kfarm", "doctor"], env=env, capture_output=True, text=True).stdout
    assert str(fresh) in doctor.split("the default)\n")[1].splitlines()[0]
    (program,) = fresh.glob("lib/*/site-packages/kfarm/bin/kfarm")
    libraries = subprocess.check_output(["ldd", program], text=True).splitlines()
    of_host = {line.split(".so")[0].strip() for line in libraries if "=>" in line and str(fresh) not in line}
    assert of_host <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv", "libstdc++", "libgcc_s", "libz"}
