"""What is timed. A job makes its input of the size given, in an empty folder, and returns the cost of its last step."""

import json
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import inputs
from meter import Cost, FailedError, kfarm, python, request, running

ROOT = Path(__file__).resolve().parents[2]
SIM, NONE = ("--on", "sim"), ("--on", "none")


@dataclass
class Job:
    name: str
    unit: str  # what the size counts; none if it has no input
    smallest: int
    measure: Callable[[int], Cost]


def again(*words: object) -> Cost:
    kfarm(*words)
    return kfarm(*words)


def pressure(statements: int) -> Cost:
    kfarm("compile", inputs.source(statements=statements), "-o", "k.ptx")
    return kfarm("pressure", "k.ptx", "k0")


def variants(count: int) -> str:
    return inputs.suite(vars={"v": list(range(count))}, backend="vendor")


def space(count: int) -> str:
    values = list(range(int((4 * count) ** 0.5) + 1))
    return inputs.suite(vars={"u": values, "v": values}, grid="1 + (u * 3 + v) % 4", backend="vendor")


def stored(measure: Callable[[], Cost], results: int) -> Cost:
    kfarm("import", inputs.log(results))
    kfarm("import", inputs.log(results, later=True))
    return measure()


def history(measure: Callable[[], Cost], runs: int) -> Cost:
    for run in range(runs):
        kfarm("import", inputs.log(100, later=run % 7 == 0))
    return measure()


def night(kernels: int, statements: int = 8, status: int = 0) -> Cost:
    config = {"suites": [inputs.suite(kernels, statements=statements)], "on": "none", "backend": "vendor"}
    Path("night.yaml").write_text(json.dumps(config | {"thresholds": {"registers": 1}}))
    return kfarm("nightly", "night.yaml", status=status)


def unchanged_night(kernels: int) -> Cost:
    night(kernels)
    return night(kernels)


def regressed_night(kernels: int) -> Cost:
    night(kernels, statements=0)
    return night(kernels, status=1)


def first_value(query: str) -> str:
    with closing(sqlite3.connect("kfarm.db")) as db:
        return str(db.execute(query).fetchone()[0])


def accept(kernels: int) -> Cost:
    regressed_night(kernels)
    return kfarm("accept", first_value("SELECT id FROM change WHERE verdict = 'regression'"), "--note", "known")


def bisect_commits(commits: int) -> Cost:
    span = f"{inputs.repository(commits)}..HEAD"
    return kfarm("bisect", "suite.yaml", "--git", span, "--metric", "shared_bytes", "--backend", "vendor", *NONE)


def releases() -> list[str]:
    folders = [ROOT / "build/releases" / name for name in ("12.6", "12.9")]
    if not all(folder.exists() for folder in folders):
        raise FailedError("it needs scripts/releases build/releases 12.6 12.9")
    return [word for folder in folders for word in ("--toolchain", str(folder))]


def between_releases(command: str, *options: str, others: int) -> Cost:
    """A kernel whose registers moved, among others."""
    stencil = (ROOT / "tests/kernels/releases/stencil3d.cu").read_text()
    Path("wide.cu").write_text(Path(inputs.source(others)).read_text() + stencil)
    case = {"name": "stencil3d", "source": "wide.cu", "params": {"RADIUS": 6, "REAL": "double"}, "backend": "vendor"}
    Path("suite.yaml").write_text(json.dumps({"suite": "growth", "cases": [case]}))
    return kfarm(command, "suite.yaml", "--arch", "sm_90", *releases(), *options)


def explain(elements: int) -> Cost:
    kfarm("run", inputs.suite(elements=elements, statements=4), "--backend", "vendor", *NONE)
    kfarm("run", inputs.suite(elements=elements), "--backend", "vendor", *NONE)
    return kfarm("explain", 1, 2, "--case", "k0")


def on_farm(measure: Callable[[str], Cost], count: int) -> Cost:
    with running("coordinator", "--dir", "farm", "--listen", "tcp://127.0.0.1:*", "--http", "127.0.0.1:0"):
        while not Path("farm/url").exists():
            time.sleep(0.01)
        os.environ.update(KFARM_FARM=Path("farm/url").read_text().strip(), KFARM_TOKEN=Path("farm/token").read_text())
        kfarm("invite", "one", "--dir", "farm", "-o", "join.yaml")
        with running("agent", "--join", "join.yaml"):
            kfarm("run", variants(1), *SIM)
            return measure(variants(count))


def cancel(suite: str) -> Cost:
    kfarm("run", suite, *SIM, "--detach", "--tag", "absent", "--wait", 600)
    return kfarm("cancel", 2)


def revoke(suite: str) -> Cost:
    kfarm("run", suite, *SIM, "--detach")
    return kfarm("revoke", "one", "--dir", "farm")


def from_python(call: str, elements: int = 1024) -> Cost:
    return python(
        f"x = np.arange({elements}, dtype=np.uint32)\n"
        "case = dict(args={'y': np.zeros_like(x), 'x': x, 'n': np.int32(x.size)}, expect={'y': x}, block=256,\n"
        "            backend='vendor', on='sim', progress=False)\n"
        f"source = {inputs.kernel('k', 0)!r}\n{call}"
    )


def tune_from_python(trials: int) -> Cost:
    axis = f"list(range({int((4 * trials) ** 0.5) + 1}))"
    return from_python(
        f"kfarm.tune('k', source, grid='1 + u % 4', vars=dict(u={axis}, v={axis}), budget={trials}, **case)"
    )


def series() -> Cost:
    return request(f"api/v1/series/{first_value('SELECT series FROM result')}")


def of_results(name: str, measure: Callable[[], Cost]) -> Job:
    return Job(name, "results", 200, partial(stored, measure))


def of_runs(name: str, measure: Callable[[], Cost]) -> Job:
    return Job(name, "runs", 2, partial(history, measure))


JOBS = [
    Job("run", "kernels", 1, lambda n: kfarm("run", inputs.suite(n), *SIM)),
    Job("run, warm", "kernels", 1, lambda n: again("run", inputs.suite(n), *SIM)),
    Job("run, warm", "elements", 1 << 14, lambda n: again("run", inputs.suite(elements=n), *SIM)),
    Job("run, warm", "variants", 10, lambda n: again("run", variants(n), *SIM)),
    Job("run KERNEL.cu", "kernels", 2, lambda n: kfarm("run", inputs.source(n))),
    Job("run --farm", "variants", 10, partial(on_farm, lambda suite: kfarm("run", suite, *SIM))),
    Job("tune", "trials", 5, lambda n: kfarm("tune", space(n), "--budget", n, *SIM)),
    Job("check", "kernels", 1, lambda n: kfarm("check", inputs.suite(n))),
    Job("compile", "statements", 20, lambda n: kfarm("compile", inputs.source(statements=n), "-o", "k.cubin")),
    Job("compile", "kernels", 2, lambda n: kfarm("compile", inputs.source(n), "-o", "k.cubin")),
    Job("pressure", "statements", 20, pressure),
    Job("init", "kernels", 2, lambda n: kfarm("init", inputs.source(n))),
    Job("nightly, unchanged", "kernels", 1, unchanged_night),
    Job("nightly, all worse", "kernels", 1, regressed_night),
    Job("accept", "kernels", 1, accept),
    Job("explain", "elements", 1 << 18, explain),
    Job("bisect --git", "commits", 3, bisect_commits),
    Job("bisect", "kernels", 1, lambda n: between_releases("bisect", *NONE, others=n)),
    Job("reduce", "kernels", 1, lambda n: between_releases("reduce", "-o", "reduced", "--time", "10s", others=n)),
    Job("import", "results", 200, lambda n: kfarm("import", inputs.log(n))),
    *(
        of_results(f"export --format {name}", partial(kfarm, "export", "--format", name))
        for name in ("json", "csv", "junit", "markdown")
    ),
    of_results("compare", partial(kfarm, "compare", 1, 2, status=1)),
    of_results("attach", partial(kfarm, "attach", 2)),
    of_results("report", partial(kfarm, "report", "-o", "pages")),
    of_results("backup", partial(kfarm, "backup", "copy.db")),
    of_results("prune", partial(kfarm, "prune", "--keep-days", 0)),
    of_results("remove", partial(kfarm, "remove", 1)),
    of_runs("report", partial(kfarm, "report", "-o", "pages")),
    of_runs("status", partial(kfarm, "status")),
    Job("cancel", "variants", 100, partial(on_farm, cancel)),
    Job("revoke", "variants", 100, partial(on_farm, revoke)),
    Job("doctor", "", 0, lambda _: kfarm("doctor")),
    Job("manual", "", 0, lambda _: kfarm("manual")),
    Job("completion", "", 0, lambda _: kfarm("completion", "bash")),
    Job("kfarm.run", "elements", 1 << 16, partial(from_python, "kfarm.run('k', source, grid=64, **case)")),
    Job("kfarm.tune", "trials", 5, tune_from_python),
    of_results("kfarm.read_run", partial(python, "kfarm.read_run()")),
    of_runs("kfarm.read_trends", partial(python, "kfarm.read_trends()")),
    *(
        of_results(f"GET /{route}", partial(request, route))
        for route in ("api/v1/runs/latest", "api/v1/series", "api/v1/changes", "metrics")
    ),
    of_runs("GET /api/v1/runs", partial(request, "api/v1/runs")),
    of_runs("GET /api/v1/series/SERIES", series),
]
