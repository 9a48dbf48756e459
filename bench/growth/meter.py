"""Measures a command, a piece of Python or a request."""

import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    seconds: float
    processor_seconds: float  # of all its processes
    megabytes: float  # the peak of the largest


class FailedError(Exception):
    pass


def program(*command: object, status: int = 0) -> Cost:
    """GNU time starts it, since a child of this script would count the script's memory as its own."""
    with tempfile.NamedTemporaryFile("r") as figures:
        start = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-q", "-o", figures.name, "-f", "%U %S %M", *map(str, command)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - start
        user, system, kilobytes = map(float, figures.read().split())
    if done.returncode != status:
        raise FailedError(f"status {done.returncode}: {done.stderr.strip()[-200:]}")
    return Cost(seconds, user + system, kilobytes / 1024)


def kfarm(*words: object, status: int = 0) -> Cost:
    return program(os.environ["KFARM_PROGRAM"], *words, status=status)


def python(code: str) -> Cost:
    """With the start of Python, and the import of NumPy."""
    return program(sys.executable, "-c", f"import kfarm, numpy as np\n{code}")


@contextmanager
def running(*words: object) -> Iterator["subprocess.Popen[str]"]:
    command = [os.environ["KFARM_PROGRAM"], *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        try:
            yield child
        finally:
            child.terminate()


def processor_seconds(pid: int) -> float:
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def request(route: str) -> Cost:
    """The first request to a server that has just started."""
    with running("serve", "--http", "127.0.0.1:0") as server:
        assert server.stdout
        url = server.stdout.readline().split()[-1] + route
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        start, spent = time.perf_counter(), processor_seconds(server.pid)
        opener.open(url).read()
        seconds, spent = time.perf_counter() - start, processor_seconds(server.pid) - spent
        (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
    return Cost(seconds, spent, int(kilobytes) / 1024)
