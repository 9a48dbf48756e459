"""Runs the kfarm command and reads its JSON. Everything that the package does goes through here."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._results import Run

RESULT_LINE = re.compile(r"\[(\d+)/(\d+)\] ")


class Error(RuntimeError):
    """Bad input, or a search with no correct variant. `result` has the trials, if there were any."""

    def __init__(self, message: str, result: Run | None = None) -> None:
        super().__init__(message)
        self.result = result


def own_program() -> str | None:
    """The wheel's, or after `pip install -e` the checkout's."""
    package = Path(__file__).parent
    return next((str(path) for path in (package / "bin/kfarm", package / "../../build/kfarm") if path.is_file()), None)


def program() -> str:
    found = os.environ.get("KFARM_PROGRAM") or own_program() or shutil.which("kfarm")
    if not found:
        raise Error("the kfarm command was not found; install this package with pip, or set KFARM_PROGRAM to it")
    return found


def environment() -> dict[str, str]:
    """Lets the command find the CUDA toolkit and the Triton that pip installed beside this package."""
    return {"VIRTUAL_ENV": sys.prefix, "KFARM_PYTHON": sys.executable, **os.environ}


def only_device(device: int) -> dict[str, str]:
    """The environment in which the command sees this process's GPU of that number, and no other."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        chosen = str(device)
    elif 0 <= device < len(visible.split(",")):
        chosen = visible.split(",")[device]
    else:
        raise Error(f"there is no device {device}, as CUDA_VISIBLE_DEVICES is '{visible}'")
    return {"CUDA_VISIBLE_DEVICES": chosen}


def option_words(options: Mapping[str, Any]) -> list[str]:
    """Spells keywords as options. A list repeats one, and a dict gives NAME=VALUE for each item."""
    words = []
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            words += [f"{option}={key}={item}" for key, item in value.items()]
        elif isinstance(value, (list, tuple)):
            words += [f"{option}={item}" for item in value]
        elif value is True:
            words.append(option)
        elif value is not None and value is not False:
            words.append(f"{option}={value}")
    return words


@dataclass
class Answer:
    json: dict[str, Any]
    status: int
    messages: list[str]
    interrupted: bool


class _Progress:
    """Turns the command's line for each result into a bar, and keeps its other lines."""

    def __init__(self, shown: bool) -> None:
        self.shown = shown
        self.bar: Any = None
        self.messages: list[str] = []

    def read(self, lines: Iterable[str]) -> None:
        try:
            for line in lines:
                self.take(line)
        finally:
            # tqdm keeps its lock if a write fails, so only this thread can close the bar.
            if self.bar is not None:
                self.bar.close()

    def take(self, line: str) -> None:
        if counts := RESULT_LINE.match(line):
            self.advance(int(counts[1]), int(counts[2]))
        elif line.startswith(("Run ", "Waiting for ")):
            if self.shown:
                (print if self.bar is None else self.bar.write)(line.rstrip("\n"), file=sys.stderr)
        elif not line.startswith("Wrote "):
            self.messages.append(line.rstrip("\n").removeprefix("kfarm: ").removeprefix("warning: "))

    def advance(self, done: int, total: int) -> None:
        if not self.shown:
            return
        if self.bar is None:
            from tqdm.auto import tqdm

            self.bar = tqdm(total=total, unit="variant")
        self.bar.total = total
        self.bar.update(done - self.bar.n)


def _await(reading: Future[None], on_tick: Callable[[], None]) -> None:
    """This thread only waits, and wakes often: within a library or a blocking read, an interrupt can get lost."""
    while not wait([reading], timeout=0.1).done:
        on_tick()
    reading.result()
    on_tick()


def call(
    words: Sequence[str],
    *,
    progress: bool = False,
    env: Mapping[str, str] | None = None,
    on_tick: Callable[[], None] | None = None,
) -> Answer:
    """Raises unless the command gives JSON. An interrupt asks it to wind up; a second one ends it."""
    watcher = _Progress(progress)
    interrupted, on_tick = False, on_tick or (lambda: None)
    with tempfile.TemporaryFile() as output:
        try:
            # In a session of its own it gets one interrupt, ours, whether that came from a terminal or a notebook.
            process = subprocess.Popen(
                [program(), *words, "--json"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                env={**environment(), **(env or {}), "KFARM_END_WITH_PARENT": "1"},
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            raise Error(f"cannot start {program()}: {error.strerror}") from None
        assert process.stderr
        with process, ThreadPoolExecutor(1) as pool:
            reading = pool.submit(watcher.read, process.stderr)
            try:
                try:
                    _await(reading, on_tick)
                except KeyboardInterrupt:
                    interrupted = True
                    process.send_signal(signal.SIGINT)
                    _await(reading, on_tick)
                process.wait()
            finally:
                process.kill()
        output.seek(0)
        text = output.read()
    if text.strip() and process.returncode >= 0 and "error" not in (answer := json.loads(text)):
        return Answer(answer, process.returncode, watcher.messages, interrupted)
    if interrupted:
        raise KeyboardInterrupt
    raise Error("\n".join(watcher.messages) or f"the kfarm command ended with status {process.returncode}")
