"""The dashboard with a year of nights and with ten, while a run is writing.

Usage: /usr/bin/python3 bench/dashboard.py KFARM FOLDER [NIGHTS...]     (default: 365 3650; 0 for only the long kernel)

A night has 3,000 timed results: 500 kernels on three architectures and two backends. The histories are made up, and are
kept in FOLDER for the next time; ten years take 15 GB. Each is served by a real coordinator, to which a real agent
delivers results meanwhile. It needs `scripts/packages browser`.

First comes the result page of a kernel with 20,000 machine instructions, beside one with 200. That needs nvdisasm.
"""

import json
import random
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any

from selenium import webdriver

ROOT = Path(__file__).resolve().parents[1]
KERNELS, ARCHS, BACKENDS = 500, ("sm_80", "sm_90", "sm_120"), ("vendor", "embedded")
RELEASE_NIGHTS, REPEATS, PAGE_REPEATS = 91, 21, 5
PTX = (ROOT / "tests/kernels/conformance/triton-matmul.ptx").read_text()
WRITER_SUITE = {
    "suite": "writer",
    "cases": [{"name": "triton_add", "source": "add.ptx", "backend": "vendor", "vars": {"v": list(range(300))}}],
}


def digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()


def first_night(dice: random.Random) -> Iterator[dict[str, Any]]:
    model = json.loads((ROOT / "bench/farm_result.json").read_text())
    for position, (kernel, arch, backend) in enumerate(product(range(KERNELS), ARCHS, BACKENDS)):
        median = dice.uniform(20, 900)
        yield model | {
            "position": position,
            "suite": f"suite{kernel // 50}",
            "case": f"kernel{kernel}",
            "entry": f"kernel{kernel}",
            "params": json.dumps({"TILE": 16 << kernel % 3}),
            "flags": "--std=c++17",
            "passes": "{}",
            "backend": backend,
            "arch": arch,
            "sizes": '{"n": 1048576}',
            "variant": digest(kernel, backend)[:12],
            "baseline": digest(kernel, "vendor")[:12],
            "registers": dice.randrange(24, 120),
            "time_us": round(median, 3),
            "samples_us": json.dumps([round(dice.gauss(median, median / 200), 3) for _ in range(16)]),
            "timing": "warm",
            "remarks": "[]",
            "grid": "[4096, 1, 1]",
            "block": "[256, 1, 1]",
            "source": f"kernel{kernel}.cu",
            "source_hash": digest("source", kernel),
            "symbol": PTX.split(".entry ")[1].split("(")[0],
            "ptx_hash": digest(PTX),
            "cubin_hash": digest("cubin", position),
        }


def add_night(db: sqlite3.Connection, columns: str, night: int, started: datetime, new_release: bool) -> None:
    """A new toolchain changes all code and one kernel in twenty's registers; any night changes a few."""
    stamp = started.strftime("%Y-%m-%dT%H:%M:%SZ")
    if new_release:
        db.execute(
            "UPDATE tonight SET toolchain = 'cuda-' || ?1, toolchain_version = ?1, toolchain_hash = digest(?1), "
            "code_hash = digest(position, ?1), series = substr(digest(position, 'series', ?1), 1, 16)",
            (f"12.{night // RELEASE_NIGHTS + 1}",),
        )
    db.execute(
        "UPDATE tonight SET registers = max(24, min(200, registers + iif(digest(position, ?1) < '8', 10, -10))), "
        "code_hash = digest(position, ?1) WHERE (position * 7919 + ?1 * 104729) % ?2 = 0",
        (night, 20 if new_release else 1500),
    )
    run = db.execute(
        'INSERT INTO run (key, kind, state, "commit", private, priority, wait_seconds, started_at, total, done) '
        "SELECT ?, 'run', 'finished', ?, 0, 0, 0, ?, count(*), count(*) FROM tonight",
        (digest(night), digest("commit", night)[:40], stamp),
    ).lastrowid
    db.execute(f"INSERT INTO result (run, finished_at, {columns}) SELECT ?, ?, {columns} FROM tonight", (run, stamp))
    db.execute("UPDATE run SET finished_at = started_at WHERE id = ?", (run,))
    db.commit()


def judge_nights(path: Path, report: dict[str, Any]) -> None:
    """Stores the last night's changes as every night's, so that those tables grow with the history too."""
    changes = report.pop("changes")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO night SELECT id, 'nightly', 'nightly', 1, ?, 1 FROM run", (json.dumps(report),))
        db.execute(
            "INSERT INTO change SELECT run.id, each.key, value ->> 'id', value ->> 'verdict', NULL, "
            "json_set(value, '$.since', run.id) FROM run, json_each(?) AS each",
            (json.dumps(changes),),
        )


def make_history(kfarm: str, path: Path, nights: int) -> None:
    partial = path.with_name("partial.db")
    for stale in path.parent.glob("partial.db*"):
        stale.unlink()
    with running(kfarm, "serve", "--db", partial, "--http", "127.0.0.1:0") as server:
        assert server.stdout and server.stdout.readline()
    with closing(sqlite3.connect(partial)) as db:
        db.create_function("digest", -1, digest)
        db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;"
            "CREATE TEMP TABLE tonight AS SELECT * FROM result"
        )
        rows = list(first_night(random.Random(1)))
        names = [f'"{name}"' for name in rows[0]]
        db.executemany(
            f"INSERT INTO tonight ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
            [list(row.values()) for row in rows],
        )
        db.execute("INSERT INTO artefact VALUES (?, ?)", (digest(PTX), PTX.encode()))
        for night in range(nights):
            age = nights - 1 - night
            # The last night brings a new toolchain, which is the most work for a comparison.
            new_release = night == 0 or age % RELEASE_NIGHTS == 0
            started = datetime.now(UTC) - timedelta(days=age, hours=6)
            add_night(db, ", ".join([*names, "series"]), night + RELEASE_NIGHTS * (night > 0), started, new_release)
        db.execute("PRAGMA journal_mode = WAL")
    with running(kfarm, "serve", "--db", partial, "--http", "127.0.0.1:0") as server:
        assert server.stdout
        judge_nights(partial, json.loads(get(f"{server.stdout.readline().split()[-1]}api/v1/changes")))
    partial.rename(path)


@contextmanager
def running(*command: object) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as child:
        try:
            yield child
        finally:
            child.send_signal(2)


def get(url: str) -> bytes:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        return bytes(answer.read())


def timed(action: Callable[[], object], repeats: int) -> list[float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - start))
    return times


@contextmanager
def writing(kfarm: str, folder: Path, url: str) -> Iterator[None]:
    """Runs a suite on the farm again and again, two at a time, so that results arrive and runs end throughout."""
    (folder / "add.ptx").write_text((ROOT / "tests/kernels/conformance/triton-add.ptx").read_text())
    (folder / "writer.yaml").write_text(json.dumps(WRITER_SUITE))
    command = [kfarm, "run", str(folder / "writer.yaml"), "--on", "none", "--farm", url]
    done = threading.Event()

    def submit() -> None:
        while not done.wait(0.5):
            subprocess.run(
                command, env={"KFARM_TOKEN": (folder / "token").read_text()}, capture_output=True, check=True
            )

    start = time.perf_counter()
    with ThreadPoolExecutor() as pool:
        submitters = [pool.submit(submit) for _ in range(2)]
        try:
            yield
        finally:
            done.set()
    for submitter in submitters:
        submitter.result()
    (agent,) = json.loads(get(f"{url}/api/v1/agents"))["agents"]
    print(f"{folder.name} nights: {agent['results'] / (time.perf_counter() - start):.0f} results a second arrived")


def wait_until_drawn(browser: Any, condition: str) -> float:
    """Milliseconds from the start of navigation to the frame after the condition holds."""
    script = f"const check = () => requestAnimationFrame({condition} ? () => arguments[0](performance.now()) : check)"
    return float(browser.execute_async_script(f"{script}; check()"))


def draw(browser: Any, site: str, page: str) -> float:
    browser.get("about:blank")
    browser.get(f"{site}#/{page}")
    drawn = wait_until_drawn(browser, "document.querySelector('main[aria-busy=false]')")
    assert "Nothing to show" not in browser.title, page
    return drawn


def long_kernel(instructions: int, edited: bool) -> str:
    """Each line of its body is six instructions."""
    body = [f"a = a * b + {i}.5f; b = fmaxf(b * c, a) + c; c = c * a - b * {i}.25f;" for i in range(instructions // 6)]
    body[len(body) // 2] += " a = sqrtf(a);" * edited
    start = 'extern "C" __global__ void chain(float *io) { float a = io[threadIdx.x], b = io[1], c = io[2];'
    return "\n".join([start, *body, "io[threadIdx.x] = a + b + c; }"])


def measure_long_kernel(kfarm: str, folder: Path, browser: Any) -> None:
    """A live page has nvdisasm read the kernel anew each time. The diffs need the earlier kernel read too."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("kfarm.db*"):
        stale.unlink()
    place = ("--db", str(folder / "kfarm.db"))
    for instructions, edited in product((200, 20_000), (False, True)):
        case = {"name": f"chain{instructions}", "entry": "chain", "source": "chain.cu", "backend": "vendor"}
        (folder / "chain.cu").write_text(long_kernel(instructions, edited))
        (folder / "suite.yaml").write_text(json.dumps({"cases": [case]}))
        command = [kfarm, "run", str(folder / "suite.yaml"), "--on", "none", *place]
        subprocess.run(command, capture_output=True, check=True)
    subprocess.run([kfarm, "report", "-o", folder / "report", *place], capture_output=True, check=True)
    print(f"{'ms: the median (the worst)':44} {'drawn':>18} {'with machine code':>18} {'with the diffs':>18}")
    with running(kfarm, "serve", *place, "--http", "127.0.0.1:0") as server:
        assert server.stdout
        sites = {"live": server.stdout.readline().split()[-1], "report": (folder / "report/index.html").as_uri()}
        for (name, site), run in product(sites.items(), (2, 4)):
            marks = (
                "document.querySelector('[aria-label=SASS] td.text')",
                "!document.querySelector('main [aria-busy]')",
            )
            times = [
                [draw(browser, site, f"result/{run}/0"), *(wait_until_drawn(browser, mark) for mark in marks)]
                for _ in range(PAGE_REPEATS)
            ]
            size = browser.execute_script(
                "return document.querySelector('.pane:nth-child(3) .caption span').textContent"
            )
            cells = [f"{statistics.median(column):11.0f} ({max(column):4.0f})" for column in zip(*times, strict=True)]
            print(f"{f'the result page, {name}, {size}':44}", *cells)


def measure(kfarm: str, folder: Path, nights: int, browser: Any) -> dict[str, list[float]]:
    (folder / "url").unlink(missing_ok=True)
    (folder / "open.yaml").write_text("sources_need_token: false\n")
    addresses = ("--listen", "tcp://127.0.0.1:*", "--http", "127.0.0.1:0")
    with ExitStack() as stack:
        stack.enter_context(
            running(kfarm, "coordinator", "--dir", folder, "--config", folder / "open.yaml", *addresses)
        )
        while not (folder / "url").exists():
            time.sleep(0.05)
        url = (folder / "url").read_text().strip()
        subprocess.run([kfarm, "revoke", "writer", "--dir", folder], capture_output=True)
        subprocess.run(
            [kfarm, "invite", "writer", "--dir", folder, "-o", folder / "join"], capture_output=True, check=True
        )
        stack.enter_context(running(kfarm, "agent", "--join", folder / "join", "--on", "none", "--jobs", "1"))
        while not json.loads(get(f"{url}/api/v1/agents"))["agents"]:
            time.sleep(0.05)
        stack.enter_context(writing(kfarm, folder, url))
        variant = digest(7, "vendor")[:12]
        result = json.loads(get(f"{url}/api/v1/views/result/{nights}/42"))["result"]
        calls = ["views/verdict", "views/kernels", f"views/trend/{variant}", f"views/comparison/1/{nights}"]
        calls += ["views/runs", f"views/run/{nights}", f"views/result/{nights}/42", f"views/pressure/{nights}/42"]
        calls += [f"views/text/{digest(PTX)}", "runs", f"runs/{nights}", "series", f"series/{result['series']}"]
        calls += [f"changes?base={nights - 1}&new={nights}", "agents"]
        pages = ["", f"trend/{variant}", f"result/{nights}/42", f"compare/1/{nights}", "runs"]
        pages += [f"run/{nights}", f"backends/{nights}", "farm"]
        times: dict[str, list[float]] = {}
        for path in [*(f"api/v1/{call}" for call in calls), "metrics"]:
            times[f"/{path}"] = timed(lambda: get(f"{url}/{path}"), REPEATS)  # noqa: B023
        for page in pages:
            times[f"page #/{page}"] = [draw(browser, url, page) for _ in range(PAGE_REPEATS)]
        return times


def main() -> None:
    kfarm, sizes = str(Path(sys.argv[1]).resolve()), [int(size) for size in sys.argv[3:]] or [365, 3650]
    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--no-sandbox", "--window-size=1440,1000"):
        options.add_argument(argument)  # type: ignore[no-untyped-call]  # Debian's Selenium leaves it untyped.
    with webdriver.Chrome(options=options) as browser:
        measure_long_kernel(kfarm, Path(sys.argv[2]).resolve() / "kernel", browser)
    if sizes == [0]:
        return
    measured = []
    for nights in sizes:
        folder = Path(sys.argv[2]).resolve() / str(nights)
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "kfarm.db").exists():
            make_history(kfarm, folder / "kfarm.db", nights)
        with webdriver.Chrome(options=options) as browser:
            measured.append(measure(kfarm, folder, nights, browser))
    print(f"{'ms: the median (the worst)':44}", *(f"{size:>9} nights" for size in sizes), "   ratio")
    for row in zip(*(times.items() for times in measured), strict=True):
        medians = [statistics.median(times) for _, times in row]
        cells = [f"{median:9.1f} ({max(times):4.0f})" for median, (_, times) in zip(medians, row, strict=True)]
        print(f"{row[0][0][:44]:44}", *cells, f"{medians[-1] / medians[0]:8.2f}")


if __name__ == "__main__":
    main()
