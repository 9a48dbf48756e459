"""Takes the outputs that the command's worker hands over (agent/run/handover.h), for the caller's code to look at."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from ._arrays import is_array, tensor_of
from ._case import Case
from ._command import Error

Finding = TypeVar("Finding")


class Handover(Generic[Finding]):
    """`look` gets the arguments on the host, as a variant left them, with None for those that are not `wanted`.

    Variants that leave the same share a finding.
    """

    def __init__(
        self, case: Case, arguments: Sequence[Any], wanted: Collection[int], look: Callable[[list[Any]], Finding]
    ) -> None:
        if os.environ.get("KFARM_FARM"):
            raise Error("a farm sends no outputs back, and this call needs them; unset KFARM_FARM for it")
        self.findings: dict[str, Finding] = {}  # by a result's digest
        self._folder, self._arguments, self._look = case.folder / "outputs", arguments, look
        self._wanted = wanted
        self._folder.mkdir()
        case.environment["KFARM_HANDOVER"], case.on_tick = str(self._folder), self._take

    def _read(self, folder: Path, index: int) -> Any:
        path, argument = folder / str(index), self._arguments[index]
        if index not in self._wanted:
            return None
        if not is_array(argument):
            return argument
        tensor = tensor_of(argument)
        if not path.exists():
            return np.array(argument if isinstance(argument, np.ndarray) else tensor.numbers())
        if isinstance(argument, np.ndarray):
            return np.fromfile(path, argument.dtype).reshape(
                argument.shape, order="F" if np.isfortran(argument) else "C"
            )
        return tensor.holding(np.fromfile(path, tensor.dtype).reshape(tensor.shape)).numbers()

    def _take(self) -> None:
        """While the command runs, so outputs do not pile up. The empty folder tells the worker not to repeat it."""
        for folder in self._folder.glob("[0-9a-f]*"):
            if folder.name not in self.findings:
                left = [self._read(folder, index) for index in range(len(self._arguments))]
                self.findings[folder.name] = self._look(left)
                for file in folder.iterdir():
                    file.unlink()
