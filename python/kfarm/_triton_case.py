"""Describes one call of a Triton kernel, under a list of configurations, as a case."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ._arrays import Tensor, is_array, tensor_of
from ._case import Case, Keys
from ._command import Error
from ._table import literal, plain_number, product, tabulate
from ._triton_source import spell

# For the least precise floats among the arguments, since rounding in those reaches the outputs: rtol and atol.
TOLERANCES = {"bf16": (3e-2, 1e-2), "f16": (1e-2, 1e-3), "f32": (1e-4, 1e-5), "f64": (1e-9, 1e-11)}
SUITE_TYPES = {"fp16": "f16", "fp32": "f32", "fp64": "f64", "u1": "u8", "i1": "u8"}
OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "enable_fp_fusion")


def _axis_value(value: Any) -> Any:
    return value if type(value) is int else spell(value)


def _buffer(tensor: Tensor) -> Tensor:
    """The kernel is told the strides, so it gets the memory as it lies."""
    if tensor.extent[0] < 0:
        raise Error("a tensor with a negative stride cannot be tuned on")
    return tensor.as_it_lies()


def _expected(name: str, tensor: Tensor, is_zeroed: bool, answer: Tensor) -> Tensor:
    """The buffer as it was, with the answer in the tensor's places."""
    if answer.shape != tensor.shape:
        raise Error(f"the reference gives '{name}' the shape {answer.shape}, but it has {tensor.shape}")
    if tensor.is_contiguous:
        return answer
    before = _buffer(tensor).numbers()
    after = np.zeros_like(before) if is_zeroed else before.copy()
    strides = [stride // tensor.dtype.itemsize * after.itemsize for stride in tensor.strides]
    np.ndarray(tensor.shape, after.dtype, after.data, 0, strides)[...] = answer.numbers()
    return tensor_of(after)


class TritonCase(Case):
    """`calls` has, for each configuration, all that the function would be called with, by name."""

    def __init__(self, function: Any, source: str, calls: Sequence[Mapping[str, Any]], may_lend: bool) -> None:
        super().__init__(function.__name__, may_lend)
        self.keys.update(source=self.add_text(function.__name__, source, ".py"), defines={}, args=[])
        self.calls = calls
        passed = [p for p in function.params if not p.is_constexpr and calls[0].get(p.name) is not None]
        self._passed = [p for p in passed if all(call[p.name] is calls[0][p.name] for call in calls)]
        if varying := [p.name for p in passed if p not in self._passed]:
            raise Error(f"the configurations set '{varying[0]}', so declare it as tl.constexpr")
        self.tensors = {p.name: tensor_of(calls[0][p.name]) for p in passed if is_array(calls[0][p.name])}
        self._constants = [p.name for p in function.params if p not in passed] + list(OPTIONS)

    def set_space(self, tuned: Collection[str], grid: Callable[[Mapping[str, Any]], Sequence[int]]) -> None:
        """The names that the configurations set become axes. Other constants follow from them."""
        self.points = [{name: _axis_value(call.get(name)) for name in tuned} for call in self.calls]
        axes = {name: list(dict.fromkeys(point[name] for point in self.points)) for name in tuned}
        listed = {tuple(point.values()) for point in self.points}
        everything = list(product(axes))
        self.keys["params"] = axes
        self.keys["constraints"] = [tabulate(everything, [tuple(point.values()) in listed for point in everything])]
        grids = [(*map(int, grid(call)), 1, 1)[:3] for call in self.calls]
        self.keys["grid"] = [tabulate(self.points, extents) for extents in zip(*grids, strict=True)]
        for name in self._constants:
            if name not in tuned and name in self.calls[0]:
                self.keys["defines"][name] = tabulate(self.points, [spell(call[name]) for call in self.calls])

    def index_of(self, params: Mapping[str, Any]) -> int:
        return [{k: str(v) for k, v in p.items()} for p in self.points].index({k: str(v) for k, v in params.items()})

    def _scalar(self, param: Any, value: Any) -> Keys:
        value = plain_number(value)
        if not isinstance(value, (int, float)):
            raise Error(f"the argument '{param.name}' is a {type(value).__name__}; kfarm takes tensors and numbers")
        if isinstance(value, bool):
            self.keys["defines"][f"typeof_{param.name}"] = literal("u1")
        item = self.items({param.name: value})[0]
        declared = SUITE_TYPES.get(param.annotation_type, param.annotation_type)
        return {**item, "type": declared or item["type"]}

    def set_arguments(self, zeroed: Collection[str], answers: Mapping[str, Any] | None) -> None:
        """With no answers every tensor is compared, since nothing says which ones the kernel writes."""
        if answers is not None and (not isinstance(answers, Mapping) or not answers or answers.keys() - self.tensors):
            raise Error(f"the reference must return a dict from some of {', '.join(self.tensors)} to their contents")
        firsts: dict[object, Keys] = {}
        for param in self._passed:
            name, value = param.name, self.calls[0][param.name]
            if not (tensor := self.tensors.get(name)):
                self.keys["args"].append(self._scalar(param, value))
                continue
            if str(value.dtype).endswith("bool"):
                self.keys["defines"][f"typeof_{name}"] = literal("*u1")
            item = firsts.setdefault((tensor.address, tensor.extent, tensor.type), {"name": name})
            self.keys["args"].append(item if item["name"] == name else {"name": name, "same_as": item["name"]})
            buffer = _buffer(tensor)
            if name in zeroed or not buffer.count:
                item.pop("file", None)
                item.update(type=tensor.type, count=max(buffer.count, 1), fill="zeros", output=answers is None)
            elif "type" not in item:
                item.update(type=tensor.type, file=self.add_array(name, buffer, tensor.gpu), output=answers is None)
            if answers and name in answers and buffer.count:
                expected = _expected(name, tensor, name in zeroed, tensor_of(answers[name]))
                item.update(expect=self.add_expected(name, expected, tensor.type, tensor.gpu), output=True)

    def set_tolerance(self, rtol: float | None, atol: float | None) -> None:
        types = {tensor.type for tensor in self.tensors.values()}
        usual = next((pair for name, pair in TOLERANCES.items() if name in types), (0, 0))
        self.keys["tolerance"] = {
            "rtol": usual[0] if rtol is None else rtol,
            "atol": usual[1] if atol is None else atol,
        }
