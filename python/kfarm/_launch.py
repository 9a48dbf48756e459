"""Launches a search's exported winner in the caller's process."""

from __future__ import annotations

import ctypes
import itertools
import json
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _driver
from ._arrays import Tensor, is_array, tensor_of
from ._case import Case, Keys
from ._command import Error

# Keys that leave a case one plain launch on its arguments.
PLAIN_KEYS = {
    *"name entry source include_dirs front_end archs params vars defines flags backend passes constraints".split(),
    *"baseline sizes grid block shared_bytes args timing reference tolerance limits xfail variants".split(),
}
SCALAR_TYPES = {"cuComplex": "c8", "cuDoubleComplex": "c16"}
ALLOCATION_ALIGNMENT = 256
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8  # a CUfunction_attribute


def can_launch(case: Case) -> bool:
    is_plain = case.keys.keys() <= PLAIN_KEYS and all(
        rival.keys() <= PLAIN_KEYS - {"args"} for rival in case.keys.get("variants", [])
    )
    return is_plain and not case.has_described_args and case.keys["source"].suffix != ".py"


def _current_stream(arguments: Sequence[Any]) -> int:
    for argument in arguments:
        libraries = {kind.__module__.split(".")[0] for kind in type(argument).__mro__}
        if "torch" in libraries and argument.is_cuda:
            return int(sys.modules["torch"].cuda.current_stream(argument.device).cuda_stream)
        if "cupy" in libraries:
            with argument.device:
                return int(sys.modules["cupy"].cuda.get_current_stream().ptr)
    return 0


def _scalar_type(item: Keys) -> np.dtype[Any]:
    return np.dtype(SCALAR_TYPES.get(item["type"]) or f"{item['type'][0]}{int(item['type'][1:]) // 8}")


class _Code:
    """One exported kernel, which is loaded on each GPU at its first launch there."""

    def __init__(self, folder: Path, stem: str, result: Mapping[str, Any]) -> None:
        cubin = folder / f"{stem}.cubin"
        self.image = (cubin if cubin.exists() else cubin.with_suffix(".ptx")).read_bytes()
        self.symbol = result["symbol"].encode()
        # Only the header has the shared bytes, and the grid and block that a pass may have given the kernel.
        header = (folder / "winner.h").read_text()
        launch = re.search(rf"KfarmKernel kfarm_{stem} = {{\n.*\n(.*)", header)
        assert launch
        self.shape = [int(number) for number in re.findall(r"\d+", launch[1])]
        assert len(self.shape) == 7
        self.functions: dict[int, ctypes.c_void_p] = {}

    def launch(self, gpu: int, stream: int, values: Sequence[Any]) -> None:
        with _driver.on_device(gpu):
            if gpu not in self.functions:
                module, function = ctypes.c_void_p(), ctypes.c_void_p()
                _driver.call("cuModuleLoadData", ctypes.byref(module), self.image)
                _driver.call("cuModuleGetFunction", ctypes.byref(function), module, self.symbol)
                _driver.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE_BYTES, self.shape[6])
                self.functions[gpu] = function
            pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
            handle = ctypes.c_void_p(stream)
            _driver.call("cuLaunchKernel", self.functions[gpu], *self.shape, handle, pointers, None)


class Launcher:
    """The grid was worked out for the tuned problem, so a call must have its sizes."""

    def __init__(self, case: Case, folder: Path) -> None:
        result = json.loads((folder / "winner.json").read_text())
        self.items: list[Keys] = case.keys.get("args", [])
        self.buffers = {i["name"]: (i.get("type"), case.array_sizes[i["file"]][1]) for i in self.items if "file" in i}
        self.winner = _Code(folder, "winner", result)
        self.fallback: _Code | None = self.winner
        if result["backend"] == "embedded":
            self.fallback = _Code(folder, "fallback", result["fallback"]) if result["fallback"] else None

    def _tensor(self, item: Keys, argument: Any, stream: int) -> Tensor:
        name = item["name"]
        tensor = tensor_of(argument, stream) if is_array(argument) else None
        if not tensor or tensor.gpu is None:
            raise Error(f"'{name}' must be an array on a GPU")
        type_name, size = self.buffers[item.get("same_as", name)]
        if not tensor.is_contiguous:
            raise Error(f"'{name}' must be contiguous, as the copy was that the kernel was tuned on")
        if type_name not in (None, tensor.type) or tensor.extent[1] != size:
            raise Error(
                f"'{name}' has {tensor.extent[1]} bytes of {tensor.type}, but was tuned with {size} of {type_name}"
            )
        return tensor

    def _check_places(self, tensors: Mapping[str, Tensor]) -> None:
        owners = {item["name"]: item.get("same_as", item["name"]) for item in self.items}
        for (a, one), (b, other) in itertools.combinations(tensors.items(), 2):
            if one.gpu != other.gpu:
                raise Error(f"'{a}' and '{b}' are on different GPUs")
            overlap = one.address < other.address + other.extent[1] and other.address < one.address + one.extent[1]
            if one.address != other.address if owners[a] == owners[b] else overlap:
                raise Error(f"'{a}' and '{b}' were {'one array' if owners[a] == owners[b] else 'apart'} when tuned")

    def __call__(self, arguments: Sequence[Any], stream: int | None) -> None:
        if len(arguments) != len(self.items):
            raise Error(f"the kernel takes {len(self.items)} arguments, not {len(arguments)}")
        stream = _current_stream(arguments) if stream is None else stream
        values, tensors, is_as_tuned = [], {}, True
        for item, argument in zip(self.items, arguments, strict=True):
            if "value" not in item:
                tensor = tensors[item["name"]] = self._tensor(item, argument, stream)
                values.append(np.array(tensor.address, np.uint64))
                is_as_tuned &= tensor.address % ALLOCATION_ALIGNMENT == 0
            elif item["value"] is None and is_array(argument) and not tensor_of(argument).count:
                values.append(np.array(0, np.uint64))
            elif _scalar_type(item).kind in "iu":
                if is_array(argument) or argument != item["value"]:
                    raise Error(f"'{item['name']}' was tuned as {item['value']}, and the launch holds only for that")
                values.append(np.array(item["value"] or 0, _scalar_type(item)))
            else:
                values.append(np.array(argument, _scalar_type(item)))
                is_as_tuned &= values[-1].tobytes() == np.array(item["value"], values[-1].real.dtype).tobytes()
        self._check_places(tensors)
        code = self.winner if is_as_tuned else self.fallback
        if not code:
            raise Error("the winner holds only for aligned arrays and the tuned numbers, and it has no fallback")
        code.launch(next((tensor.gpu or 0 for tensor in tensors.values()), 0), stream, values)
