"""Runs the real program, and fails a test in which any of its processes tripped a sanitizer or was left behind."""

import json
import os
import shutil
import signal
import subprocess
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("KFARM", ROOT / "build/sanitize/kfarm")).resolve()
# Without sanitizers, which allow no cap on memory and no other allocator.
PLAIN_PROGRAM = PROGRAM if "KFARM" in os.environ else ROOT / "build/kfarm"
PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path="/usr/local/cuda/bin")

needs_cuda = pytest.mark.skipif(not PTXAS, reason="no CUDA toolkit")


def require(available, what):
    """Skips on a machine that lacks something, except in CI, which must have it all."""
    if not available:
        (pytest.fail if os.environ.get("KFARM_TEST_ALL") else pytest.skip)(f"needs {what}")


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Kfarm:
    def __init__(self, folder, cache):
        self.folder = folder
        self.shared_cache = cache
        self.program = PROGRAM
        self.started = []
        (folder / "tmp").mkdir()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("KFARM")}
        self.env.update(
            KFARM_CACHE=str(cache),
            TMPDIR=str(folder / "tmp"),
            CUDA_VISIBLE_DEVICES="",
            TEST_FOLDER=str(folder),
            # The leak check guesses where a loaded library's thread-local data ends, and crashes on some heaps.
            ASAN_OPTIONS=f"log_path={folder}/sanitizer:intercept_tls_get_addr=0",
            UBSAN_OPTIONS=f"log_path={folder}/sanitizer:print_stacktrace=1",
        )

    def new_cache(self, name):
        """It shares only what is known of the toolchains, since hashing them takes a second."""
        cache = self.folder / name
        if not cache.exists():
            cache.mkdir()
            (self.shared_cache / "toolchains").mkdir(exist_ok=True)
            (cache / "toolchains").symlink_to(self.shared_cache / "toolchains")
        return str(cache)

    def use_empty_cache(self):
        self.env["KFARM_CACHE"] = self.new_cache("cache")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def start(self, *args, env=None, prefix=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [*prefix, self.program, *map(str, args)]
        self.started.append(
            subprocess.Popen(command, cwd=self.folder, env={**self.env, **(env or {})}, text=True, **options)
        )
        return self.started[-1]

    def __call__(self, *args, status=0, **options):
        """Runs a command to its end. `status` is the exit status that it must have, or None for any."""
        process = self.start(*args, **options)
        out, err = process.communicate(timeout=300)
        assert status in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def results(self, *args, **options):
        return self.json("run", *args, **options)["results"]

    def processes(self):
        """{pid: arguments} of the living processes that this test started, however indirectly."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if f"TEST_FOLDER={self.folder}".encode() in (entry / "environ").read_bytes().split(b"\0"):
                    found[int(entry.name)] = (entry / "cmdline").read_text().split("\0")[:-1]
            except OSError:
                pass
        return found

    def finish(self):
        for process in reversed(self.started):
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
            try:
                process.communicate(timeout=30)
            finally:
                process.kill()
        wait_for(lambda: not self.processes(), "every process to end", 10)
        reports = [path.read_text() for path in self.folder.glob("sanitizer.*")]
        # A process that is killed during its leak check says so, which is no finding.
        assert not [report for report in reports if "ERROR" in report or "runtime error" in report], reports[0]
