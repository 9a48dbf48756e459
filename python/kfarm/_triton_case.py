"""Describes one call of a Triton kernel, under a list of configurations, as a case."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ._arrays import Tensor, array_of, is_array, is_descriptor, tensor_of
from ._case import Case, Keys
from ._command import Error
from ._pointed import tensors_behind
from ._table import is_same, plain_number, product, tabulate
from ._triton_source import Standalone

# For the least precise floats among the tensors, since rounding in those reaches the outputs.
RTOLS = {"e5m2": 3e-2, "e4m3": 3e-2, "bf16": 3e-2, "f16": 1e-2, "f32": 1e-4, "f64": 1e-9}
STOL_PER_RTOL = 2
# A tensor of these may be rounded the other way: one step, as a share of its value and among the smallest values.
ONE_STEP = {"e5m2": (0.25, 2.0**-16), "e4m3": (0.125, 2.0**-9), "f16": (0.0, 2.0**-24)}
SUITE_TYPES = {"fp16": "f16", "fp32": "f32", "fp64": "f64", "u1": "u8", "i1": "u8"}
TRITON_TYPES = {"f16": "fp16", "f32": "fp32", "f64": "fp64", "e4m3": "fp8e4nv", "e5m2": "fp8e5"}
SMALLEST_BOX = 16


def _is_passed(value: Any) -> bool:
    """Triton takes any other value for a constant."""
    if isinstance(value, tuple):
        return bool(value) and all(map(_is_passed, value))
    return array_of(value) is not None or isinstance(plain_number(value), (int, float))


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

    def __init__(self, function: Any, source: Standalone, calls: Sequence[Mapping[str, Any]], may_lend: bool) -> None:
        super().__init__(source.entry, may_lend)
        self.keys.update(source=self.add_text(source.entry, source.text, ".py"), defines={}, args=[])
        self._calls, self._spell = calls, source.spell
        self._passed = [p.name for p in function.params if not p.is_constexpr and _is_passed(calls[0][p.name])]
        self._declared = {p.name: SUITE_TYPES.get(p.annotation_type, p.annotation_type) for p in function.params}
        self._tensors: dict[str, Tensor] = {}
        self._owners: dict[str, Keys] = {}  # for each of those, the item that describes its buffer

    def set_space(self, tuned: Collection[str], grid: Callable[[Mapping[str, Any]], Sequence[int]]) -> None:
        """The names that the configurations set become axes. Other constants follow from them."""
        given = [{name: call.get(name) for name in tuned} for call in self._calls]
        self.points = [{k: v if type(v) is int else self._spell(v) for k, v in point.items()} for point in given]
        axes = {name: list(dict.fromkeys(point[name] for point in self.points)) for name in tuned}
        listed = {tuple(point.values()) for point in self.points}
        everything = list(product(axes))
        self.keys["params"] = {name: values for name, values in axes.items() if name not in self._passed}
        self.keys["vars"] = {name: values for name, values in axes.items() if name in self._passed}
        self.keys["constraints"] = [tabulate(everything, [tuple(point.values()) in listed for point in everything])]
        grids = [(*map(int, grid(call)), 1, 1)[:3] for call in self._calls]
        self.keys["grid"] = [tabulate(self.points, extents) for extents in zip(*grids, strict=True)]
        for name in self._calls[0]:
            if name not in tuned and name not in self._passed:
                self.keys["defines"][name] = tabulate(self.points, [self._spell(call[name]) for call in self._calls])
        if self._calls[0].get("launch_cooperative_grid"):
            self.keys["cooperative"] = True

    def index_of(self, params: Mapping[str, Any]) -> int:
        return next(i for i, point in enumerate(self.points) if all(is_same(v, params[k]) for k, v in point.items()))

    def _for_each(self, values: Sequence[Any]) -> Any:
        return values[0] if len(set(values)) == 1 else tabulate(self.points, values)

    def _add_scalar(self, name: str, values: Sequence[Any]) -> str | None:
        numbers = [plain_number(value) for value in values]
        item = self.items({name: max(numbers, key=abs)})[0]
        if any(number != numbers[0] for number in numbers[1:] if number == number):
            item["value"] = tabulate(self.points, numbers)
        self.keys["args"].append({**item, "type": self._declared.get(name) or item["type"]})
        return "u1" if isinstance(numbers[0], bool) else None

    def _add_buffer(self, name: str, tensor: Tensor, list_key: str = "args") -> Keys:
        same = (other for other, known in self._tensors.items() if known.place == tensor.place)
        owner = self._owners.get(next(same, ""))
        item = {"name": name, "same_as": owner["name"]} if owner else {"name": name, "type": tensor.type}
        self._tensors[name], self._owners[name] = tensor, owner or item
        self.keys.setdefault(list_key, []).append(item)
        return item

    def _tensor_map(self, descriptors: Sequence[Any], item_bytes: int) -> Keys:
        """The block's shape goes into the argument's type, and Triton makes the box from that."""
        sizes = [
            self._for_each([int(size) for size in each]) for each in zip(*(d.shape for d in descriptors), strict=True)
        ]
        steps = zip(*([int(stride) * item_bytes for stride in d.strides[:-1]] for d in descriptors), strict=True)
        keys = {"dims": sizes[::-1], "box": [SMALLEST_BOX] + [1] * (len(sizes) - 1)}
        if strides := [self._for_each(each) for each in steps]:
            keys["strides"] = strides[::-1]
        return {**keys, "oob_fill": getattr(descriptors[0], "padding", "zero")}

    def _add_argument(self, name: str, values: Sequence[Any]) -> list[Any]:
        """`values` are those of each configuration. It gives their types for Triton, or None where the item says it."""
        first = values[0]
        if not all(_is_passed(value) and array_of(value) is array_of(first) for value in values):
            raise Error(f"the configurations pass different kinds of value or different tensors as '{name}'")
        if hasattr(first, "_fields"):
            raise Error(f"'{name}' is a named tuple, which kfarm cannot pass on; pass its items, or a plain tuple")
        if isinstance(first, tuple):
            items = [self._add_argument(f"{name}_{i}", each) for i, each in enumerate(zip(*values, strict=True))]
            return list(zip(*items, strict=True))
        if array_of(first) is None:
            return [self._add_scalar(name, values)] * len(values)
        tensor = tensor_of(array_of(first))
        item = self._add_buffer(name, tensor)
        if is_descriptor(first):
            item["tensor_map"] = self._tensor_map(values, tensor.dtype.itemsize)
            element = TRITON_TYPES.get(tensor.type, tensor.type)
            return [f"tensordesc<{element}{[int(size) for size in value.block_shape]}>" for value in values]
        pointer = f"*{first.dtype}" if not is_array(first) else "*u1" if str(first.dtype).endswith("bool") else None
        return [pointer] * len(values)

    def _follow_pointers(self) -> None:
        """A tensor may hold the addresses of others, as for a group of products."""
        for name, value in self._calls[0].items():
            pointed = tensors_behind(value, self._tensors[name]) if name in self._tensors and is_array(value) else []
            for index, tensor in enumerate(pointed):
                self._owners[name]["relocate"] = True
                if all(known.place != tensor.place for known in self._tensors.values()):
                    self._add_buffer(f"{name}_{index}", tensor, "buffers")
                owner = next(self._owners[n] for n, known in self._tensors.items() if known.place == tensor.place)
                owner["saved_at"] = tensor.address

    def _fill_buffers(self, zeroed: Collection[str], answers: Mapping[str, Any] | None) -> None:
        zeroed = {self._owners[name]["name"] for name in zeroed if name in self._owners}
        for name, tensor in self._tensors.items():
            item, buffer = self._owners[name], _buffer(tensor)
            if item["name"] == name:
                item["output"] = answers is None and "relocate" not in item
                if name in zeroed or not buffer.count:
                    item.update(count=max(buffer.count, 1), fill="zeros")
                else:
                    item["file"] = self.add_array(name, buffer, None if "relocate" in item else tensor.gpu)
            if answers and name in answers and buffer.count:
                expected = _expected(name, tensor, item["name"] in zeroed, tensor_of(answers[name]))
                item.update(expect=self.add_expected(name, expected, tensor.type, tensor.gpu), output=True)

    def set_arguments(self, zeroed: Collection[str], answers: Mapping[str, Any] | None) -> None:
        """With no answers every tensor is compared, since nothing says which ones the kernel writes."""
        for name in self._passed:
            types = self._add_argument(name, [call[name] for call in self._calls])
            if types[0]:
                self.keys["defines"][f"typeof_{name}"] = tabulate(self.points, [str(each) for each in types])
        self._follow_pointers()
        if answers is not None and (not isinstance(answers, Mapping) or not answers or answers.keys() - self._tensors):
            raise Error(f"the reference must return a dict from some of {', '.join(self._tensors)} to their contents")
        self._fill_buffers(zeroed, answers)

    def set_tolerance(self, rtol: float | None, atol: float | None) -> None:
        """Sums that are added in another order differ by a share of their usual size, even those near zero."""
        types = {tensor.type for tensor in self._tensors.values()}
        usual = next((share for name, share in RTOLS.items() if name in types), 0) if rtol is None else rtol
        tolerance = {"rtol": usual, "stol": STOL_PER_RTOL * usual} if atol is None else {"rtol": usual, "atol": atol}
        self.keys["tolerance"] = tolerance
        for item in self._owners.values():
            if item["type"] in ONE_STEP and item["output"] and rtol is None and atol is None:
                share, least = ONE_STEP[item["type"]]
                item["tolerance"] = {**tolerance, "rtol": max(usual, share), "atol": least}
