"""Writes a call's sources, arrays and keys into a folder, as a suite of one case."""

from __future__ import annotations

import contextlib
import itertools
import keyword
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from . import _driver
from ._arrays import Tensor, is_array, tensor_of, type_name
from ._command import Error, only_device
from ._loans import LEAST_BYTES, LEAST_HOST_BYTES, Loan
from ._scratch import folder_for

Source = str | os.PathLike[str]
Keys = dict[str, Any]


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def is_source_text(source: object) -> bool:
    return isinstance(source, str) and bool(re.search(r"[\n{]", source))


def _fields(dtype: np.dtype[Any]) -> Keys:
    if not dtype.names:
        return {"type": type_name(dtype)}
    fields = [{"name": name, **_fields(dtype[name].base)} for name in dtype.names]
    for field in fields:
        if shape := dtype[field["name"]].shape:
            field["length"] = int(np.prod(shape))
    return {"fields": fields}


def _scalar(value: Any) -> Keys:
    """Python's own numbers stand for C's int and float."""
    if isinstance(value, np.generic) and not isinstance(value, np.void):
        number = value.item()
        parts = [number.real, number.imag] if isinstance(number, complex) else number
        return {"type": type_name(value.dtype), "value": int(parts) if isinstance(parts, bool) else parts}
    if isinstance(value, bool):
        return {"type": "u8", "value": int(value)}
    if isinstance(value, int):
        return {"type": "i32" if -(2**31) <= value < 2**31 else "i64" if value < 2**63 else "u64", "value": value}
    if isinstance(value, float):
        return {"type": "f32", "value": value}
    if value is None:
        return {"type": "u64", "value": None}
    raise Error(f"it is a {type(value).__name__}; give an array, a number, None, or a dict of an argument's keys")


def _plain(value: Any, spell: Callable[[Path], str]) -> Any:
    """As YAML can hold it."""
    if isinstance(value, Path):
        return spell(value)
    if isinstance(value, (np.generic, np.ndarray)):
        return value.tolist()
    if value is None or isinstance(value, (str, bool, int, float)):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item, spell) for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [_plain(item, spell) for item in value]
    raise Error(f"a suite cannot hold {value!r}; give a number, a list, a dict, or an expression as text")


def stays_on_gpu(options: Mapping[str, Any]) -> bool:
    """Whether these options leave a run to this machine's GPU, given that it has one."""
    if options.get("farm") or os.environ.get("KFARM_FARM"):
        return False
    return options.get("on") == "gpu" or (options.get("on") in (None, "auto") and not options.get("arch"))


class Case:
    """The folder lives as long as this object, so that a result can still save what was measured."""

    def __init__(self, name: str, may_lend: bool) -> None:
        self.folder = folder_for(self)
        self.keys: Keys = {"name": name}
        self.outside: list[Path] = []
        self.has_described_args = False
        self.array_sizes: dict[Path, tuple[int, int]] = {}  # in elements and in bytes
        self.host_arrays_gpu: int | None = None  # where large arrays of the host may be lent
        self.environment: dict[str, str] = {}  # for the command
        self.on_tick: Callable[[], None] | None = None  # called now and then while the command runs, and at its end
        self._files: set[Path] = set()
        self._may_lend = may_lend
        self._loans: dict[Path, Loan] = {}
        self._gpu: int | None = None  # that of the loans

    def _new_file(self, name: str, ending: str) -> Path:
        stem = re.sub(r"\W+", "_", name)[:100]
        paths = (self.folder / f"{stem}{f'-{n}' if n else ''}{ending}" for n in itertools.count())
        self._files.add(path := next(path for path in paths if path not in self._files))
        return path

    def add_path(self, path: Source) -> Path:
        self.outside.append(Path(path).absolute())
        return self.outside[-1]

    def add_text(self, name: str, text: str, ending: str) -> Path:
        path = self._new_file(name, ending)
        path.write_text(text, encoding="utf-8")
        return path

    def add_source(self, name: str, source: Source) -> Path:
        if not isinstance(source, (str, os.PathLike)):
            raise Error(f"a source is CUDA text or a path, not a {type(source).__name__}")
        if isinstance(source, str) and is_source_text(source):
            return self.add_text(name, source, ".ptx" if re.search(r"^\s*\.version\s", source, re.M) else ".cu")
        if not os.path.isfile(source):
            raise Error(f"there is no file {source}")
        return self.add_path(source)

    def _lender(self, tensor: Tensor, gpu: int | None) -> int | None:
        """The GPU on which it is to be lent, or None for a file. All loans are on one."""
        if gpu is None and self.host_arrays_gpu is not None and tensor.bytes >= LEAST_HOST_BYTES:
            gpu = self.host_arrays_gpu if tensor.dtype.isnative and _driver.has_gpu() else None
        if gpu is None or not self._may_lend or tensor.bytes < LEAST_BYTES or tensor.dtype.names:
            return None
        return gpu if self._gpu is None else self._gpu

    def add_array(self, name: str, tensor: Tensor, gpu: int | None) -> Path:
        """`gpu` is where the caller keeps these elements, or those that they were made from."""
        path = self._new_file(name, ".npy")
        self.array_sizes[path] = tensor.count, tensor.bytes
        if (gpu := self._lender(tensor, gpu)) is not None and (loan := Loan(tensor, gpu)).handle:
            loan.write_header(path)
            self._loans[path], self._gpu = loan, gpu
            self.environment |= {f"KFARM_LOAN_{loan.name}": loan.handle, **only_device(gpu)}
        else:
            np.save(path, np.ascontiguousarray(tensor.elements()), allow_pickle=False)
        return path

    def add_expected(self, name: str, tensor: Tensor, type: str | None, gpu: int | None) -> Path:
        """The command turns a file's numbers into the output's type, but it cannot reach those of a loan."""
        if tensor.type != type:
            gpu = self._lender(tensor, gpu)
            rounded = tensor.rounded_to(type) if type and gpu is not None else None
            if not rounded:
                np.save(path := self._new_file(f"{name}_expected", ".npy"), np.ascontiguousarray(tensor.numbers()))
                return path
            tensor = rounded
        return self.add_array(f"{name}_expected", tensor, gpu)

    @contextlib.contextmanager
    def lending(self, keeps: bool = True) -> Iterator[None]:
        """Around all the commands that run this case. It can be saved afterwards only if it `keeps` the elements."""
        try:
            yield
        finally:
            for loan in self._loans.values():
                loan.end(keeps)

    def _item(self, name: str, value: Any) -> Keys:
        if isinstance(value, Mapping):
            self.has_described_args = True
            files = {"file": self.add_path(value["file"])} if isinstance(value.get("file"), (str, Path)) else {}
            return {**value, **files}
        if not is_array(value):
            return _scalar(value)
        tensor = tensor_of(value)
        if not tensor.count:
            return _scalar(None)
        layout = _fields(tensor.dtype) if tensor.dtype.names else {"type": tensor.type}
        return {**layout, "file": self.add_array(name, tensor, tensor.gpu)}

    def items(self, values: Mapping[str, Any]) -> list[Keys]:
        """A list for `args` or `globals`. An array that is given twice is one buffer."""
        if not isinstance(values, Mapping):
            raise Error("give arguments as a dict from each name to its value, in the kernel's order")
        items = []
        first_names: dict[int, str] = {}
        for name, value in values.items():
            try:
                first = first_names.setdefault(id(value), name) if is_array(value) and tensor_of(value).count else name
                items.append({"name": name, **(self._item(name, value) if first == name else {"same_as": first})})
            except Error as error:
                raise Error(f"argument '{name}': {error}") from None
        return items

    def mark_outputs(self, expect: Mapping[str, Any], outputs: Iterable[str]) -> None:
        items = {item["name"]: item for key in ("args", "globals") for item in self.keys.get(key, [])}
        for name in [*expect, *outputs]:
            if name not in items:
                raise Error(f"'{name}' is to be checked, but the arguments are: {', '.join(items)}")
            item = items[items[name].get("same_as", name)]
            if item.get("value", 0) is None:
                continue  # a null pointer, as for an empty array
            if name not in expect:
                item["output"] = True
            elif is_array(expect[name]):
                tensor = tensor_of(expect[name])
                item["expect"] = self.add_expected(name, tensor, item.get("type"), tensor.gpu)
            else:
                item["expect"] = self.add_path(expect[name]) if isinstance(expect[name], Path) else expect[name]

    def _with_files(self, name: str, keys: Mapping[str, Any]) -> Keys:
        keys = dict(keys)
        if "source" in keys:
            keys["source"] = self.add_source(name, keys["source"])
        if folders := keys.get("include_dirs"):
            is_one = isinstance(folders, (str, os.PathLike))
            keys["include_dirs"] = [self.add_path(folder) for folder in ([folders] if is_one else folders)]
        if isinstance(keys.get("reference"), Mapping):
            keys["reference"] = self._with_files("reference", keys["reference"])
        if "variants" in keys:
            keys["variants"] = [self._with_files(str(rival.get("name")), rival) for rival in keys["variants"]]
        return keys

    def update(self, keys: Mapping[str, Any]) -> None:
        self.keys.update(self._with_files(self.keys["name"], keys))

    def name_sizes(self) -> None:
        """Whole-number arguments become sizes: expressions can use them, and trends keep problems apart."""
        taken = {name for key in ("params", "vars", "defines", "sizes") for name in self.keys.get(key, {})}
        sizes = {
            item["name"]: item["value"]
            for item in self.keys.get("args", [])
            if type(item.get("value")) is int and is_name(item["name"])
        }
        for name, values in self.keys.get("sizes", {}).items():
            if name in sizes and np.size(values.get("gpu", 0) if isinstance(values, Mapping) else values) > 1:
                raise Error(
                    f"'{name}' has a list in `sizes`, but the argument is always {sizes[name]}; give the arguments "
                    f'that vary as dicts, such as {{"type": "i32", "value": "{name}"}}'
                )
        if files := [item["file"] for item in self.keys.get("args", []) if item.get("file") in self.array_sizes]:
            sizes["elements"] = sum(self.array_sizes[path][0] for path in files)
        self.keys["sizes"] = {**{k: v for k, v in sizes.items() if k not in taken}, **self.keys.get("sizes", {})}

    def _write(self, path: Path, spell: Callable[[Path], str]) -> Path:
        suite = {"suite": self.keys["name"], "cases": [_plain(self.keys, spell)]}
        text = yaml.safe_dump(suite, sort_keys=False, default_flow_style=None, width=2**30, allow_unicode=True)
        path.write_text(text, encoding="utf-8")
        return path

    def write(self) -> Path:
        return self._write(self.folder / "suite.yaml", lambda path: path.name if path in self._files else str(path))

    def save(self, path: Path) -> None:
        """The files that the call made go into a folder beside the suite."""
        if path.suffix not in (".yaml", ".yml"):
            raise Error(f"a suite's name must end in .yaml, and {path} does not")
        beside = path.absolute().with_suffix(".data")
        (beside if self._files else beside.parent).mkdir(parents=True, exist_ok=True)
        copies = {file: shutil.copyfile(file, beside / file.name) for file in self._files}
        for file, loan in self._loans.items():
            np.save(copies[file], loan.elements(), allow_pickle=False)
        self._write(path, lambda file: os.path.relpath(copies.get(file, file), beside.parent))

    def tidy(self, message: str) -> str:
        """The caller never saw the suite, so its lines mean nothing to them."""
        folder = re.escape(f"{self.folder}/")
        return re.sub(rf"{folder}(suite\.yaml:\d+: )?", "", message)
