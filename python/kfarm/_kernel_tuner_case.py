"""Kernel Tuner's description of a kernel, as a case. Its expressions and lambdas are sent as tables."""

from __future__ import annotations

import functools
import inspect
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import is_array
from ._case import Case, Keys, is_source_text
from ._command import Error
from ._table import Point, plain_number, product, tabulate

BLOCK_NAMES = ("block_size_x", "block_size_y", "block_size_z")
BLOCK_DEFAULTS = (256, 1, 1)
MOST_THREADS = 1024
RTOL = 1e-5  # numpy.allclose's, with which Kernel Tuner verifies
# kfarm builds for the GPU at hand, and builds no host code.
IDLE_OPTION = r"(?<!\S)--?(?:arch|code|gencode|gpu-architecture|gpu-code|generate-code|Xcompiler|ccbin)[= ]\S+"
SOURCE_MACRO = "KFARM_GENERATED"
# CUDA 12 removed texture references, so each becomes a variable that holds a texture object.
TEXTURES = """
template <class T, int = 1, int normalized = 0> struct kfarm_texture { cudaTextureObject_t object; };
template <class T, int D> __device__ T tex1D(const kfarm_texture<T, D> &t, float x) { return tex1D<T>(t.object, x); }
template <class T, int D> __device__ T tex2D(const kfarm_texture<T, D> &t, float x, float y) {
    return tex2D<T>(t.object, x, y);
}
template <class T, int D> __device__ T tex3D(const kfarm_texture<T, D> &t, float x, float y, float z) {
    return tex3D<T>(t.object, x, y, z);
}
#line 1
"""
Config = dict[str, Any]
Test = Callable[[Point], Any]


def _substitute(text: str, spell: Callable[[str], str], names: Iterable[str]) -> str:
    known = set(names)
    return re.sub(r"[A-Za-z_]\w*", lambda word: spell(word[0]) if word[0] in known else word[0], text)


_compiled = functools.lru_cache(maxsize=256)(lambda text: compile(text.strip(), "<expression>", "eval"))


def evaluate(formula: Any, point: Point) -> Any:
    """Text is the caller's own Python, as a lambda is."""
    if isinstance(formula, str):
        return eval(_compiled(formula), dict(point))
    return formula(dict(point)) if callable(formula) else formula


def _as_test(restriction: Any, names: Sequence[str]) -> Test:
    """A function takes the params by their names, or in their order, or as one dict."""
    if isinstance(restriction, str):
        return functools.partial(evaluate, restriction)
    if not callable(restriction):
        raise Error(f"a restriction is text or a function, and {restriction!r} is neither")
    wanted = list(inspect.signature(restriction).parameters.values())
    if wanted and all(parameter.name in names for parameter in wanted):
        return lambda point: restriction(**{parameter.name: point[parameter.name] for parameter in wanted})
    if len(wanted) == 1 and wanted[0].kind == inspect.Parameter.POSITIONAL_OR_KEYWORD:
        return functools.partial(evaluate, restriction)
    return lambda point: restriction(*point.values())


def _holds(test: Test, point: Point) -> bool:
    try:
        return bool(test(point))
    except ZeroDivisionError:
        return False


def _restrict(axes: Mapping[str, Sequence[Any]], tests: list[Test]) -> tuple[list[Config], list[str]]:
    """The points that pass, and a constraint for each test. A test sees only what passed those before it."""
    points, constraints = list(product(axes)), []
    for test in tests:
        verdicts = [_holds(test, point) for point in points]
        if not any(verdicts):
            raise Error("no configuration meets the restrictions, with a block of at most 1024 threads")
        if not all(verdicts):
            constraints.append(tabulate(points, verdicts))
            points = [point for point, verdict in zip(points, verdicts, strict=True) if verdict]
    return points, constraints


def _divisor(formula: Any, point: Point) -> Any:
    if isinstance(formula, Iterable) and not isinstance(formula, str):
        return math.prod(_divisor(factor, point) for factor in formula)
    return int(evaluate(formula, point)) if isinstance(formula, str) else evaluate(formula, point)


def _grid(problem_size: Any, divisors: Sequence[Any], block_names: Sequence[str], point: Point) -> list[int]:
    sizes = problem_size(dict(point)) if callable(problem_size) else problem_size
    sizes = list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str) else [sizes]
    if not 1 <= len(sizes) <= 3:
        raise Error(f"problem_size has one to three dimensions, not {len(sizes)}")
    return [
        math.ceil(int(evaluate(size, point)) / (point.get(name, 1) if divisor is None else _divisor(divisor, point)))
        for size, divisor, name in zip([*sizes, 1, 1], divisors, block_names, strict=False)
    ]


def _defined(formula: Any, point: Point) -> str:
    if callable(formula):
        return str(formula(dict(point)))
    return _substitute(str(formula), lambda name: str(point[name]), point)


def _is_by_columns(value: Any) -> bool:
    return isinstance(value, np.ndarray) and bool(np.isfortran(value))


def _as_it_lies(value: Any) -> Any:
    """Kernel Tuner copies an array's memory, so one in Fortran's order stays so."""
    return value.T if _is_by_columns(value) else value


def _slow_first(values: Sequence[Any]) -> list[Any]:
    """Large numbers mostly compile slowest, and a slow compile that comes last leaves the other cores idle."""
    are_numbers = all(isinstance(value, (int, float)) for value in values)
    return [values[0], *sorted(values[1:], reverse=True)] if are_numbers and values else list(values)


def _as_choice(value: Any) -> Any:
    """Kernel Tuner defines any value as its text, a tuple or None too."""
    return value if isinstance(value, (int, float)) else str(value)


def _texture(given: Any) -> tuple[Any, Keys]:
    options = given if isinstance(given, Mapping) else {"array": given}
    modes = options.get("address_mode") or "clamp"
    keys = {"dims": list(np.shape(options["array"]))[::-1], "filter": options.get("filter_mode") or "point"}
    keys["address"] = modes if isinstance(modes, str) else [mode or "clamp" for mode in modes]
    return options["array"], {**keys, "normalized": bool(options.get("normalized_coordinates"))}


def _add_compiler_options(case: Case, options: Sequence[str], folders: Sequence[str]) -> None:
    """The suite is not in the caller's folder, so a folder of headers needs its whole path."""
    text = " ".join(options)
    folder_option = r"(?:^|(?<=\s))(?:-I\s*|--include-path[= ])(\S+)"
    case.update({"include_dirs": [*folders, *re.findall(folder_option, text)]})
    if rest := re.sub(rf"{folder_option}|{IDLE_OPTION}", "", text).strip():
        case.keys["flags"] = [rest]


@dataclass
class Problem:
    """What `tune_kernel` and `run_kernel` have in common, by Kernel Tuner's names."""

    kernel_name: str
    kernel_source: Any
    problem_size: Any
    grid_divs: Sequence[Any]
    block_size_names: Sequence[str] | None
    smem_args: Mapping[str, Any] | None
    cmem_args: Mapping[str, Any] | None
    texmem_args: Mapping[str, Any] | None
    compiler_options: Sequence[str] | None
    defines: Mapping[str, Any] | None

    def set_space(self, tune_params: Mapping[str, Iterable[Any]], restrictions: Any) -> None:
        self.axes = {name: list(dict.fromkeys(map(plain_number, values))) for name, values in tune_params.items()}
        spelled = {name.lower(): name for name in self.axes}
        named = self.block_size_names or []
        names = [*named, *(spelled.get(name, name) for name in BLOCK_NAMES[len(named) :])]
        self._block = block = dict(zip(names, BLOCK_DEFAULTS, strict=True))
        listed = restrictions if isinstance(restrictions, (list, tuple)) else [restrictions] if restrictions else []
        tests = [_as_test(restriction, list(self.axes)) for restriction in listed]
        tests.append(lambda point: 0 < math.prod(int(point.get(k, size)) for k, size in block.items()) <= MOST_THREADS)
        self.points, self._constraints = _restrict(self.axes, tests)

    def key_of(self, point: Point) -> str:
        """As Kernel Tuner's cache has it."""
        return ",".join(str(point[name]) for name in self.axes)

    def _add_text(self, case: Case, name: str, source: Any) -> Path:
        if self.texmem_args:
            text = source if is_source_text(source) else Path(source).read_text(encoding="utf-8")
            source = TEXTURES + re.sub(r"\btexture\s*<", "__constant__ kfarm_texture<", text)
        return case.add_source(name, source)

    def _add_source(self, case: Case, points: Sequence[Config]) -> list[str]:
        """Gives the folders in which to look for what it includes. The params reach the other sources as any header."""
        first, *others = self.kernel_source if isinstance(self.kernel_source, (list, tuple)) else [self.kernel_source]
        if callable(first):
            texts = [first(dict(point)) for point in points]
            files = {text: self._add_text(case, f"generated_{i}", text) for i, text in enumerate(dict.fromkeys(texts))}
            case.keys["defines"][SOURCE_MACRO] = tabulate(points, [f'"{files[text].name}"' for text in texts])
            case.keys["source"] = case.add_source(case.keys["name"], f"#include {SOURCE_MACRO}\n")
        else:
            case.keys["source"] = self._add_text(case, case.keys["name"], first)
        files_beside = [path for path in (first, *others) if not callable(path) and not is_source_text(path)]
        return list(dict.fromkeys([".", *(os.path.dirname(path) or "." for path in files_beside)]))

    def _add_macros(self, case: Case, points: Sequence[Config], axes: Mapping[str, Sequence[Any]]) -> None:
        if self.defines is None:
            untuned = {name: size for name, size in self._block.items() if name not in self.axes}
            extents = {f"grid_size_{axis}": extent for axis, extent in zip("xyz", case.keys["grid"], strict=True)}
            case.update({"params": axes, "defines": {**extents, **untuned, "kernel_tuner": 1}})
        else:
            macros = {k: tabulate(points, [_defined(value, p) for p in points]) for k, value in self.defines.items()}
            case.update({"vars": axes, "defines": macros})

    def _add_globals(self, case: Case) -> None:
        case.keys["globals"] = case.items({name: _as_it_lies(value) for name, value in (self.cmem_args or {}).items()})
        for name, given in (self.texmem_args or {}).items():
            array, texture = _texture(given)
            case.keys["globals"].append({**case.items({name: array})[0], "texture": texture})

    def describe(self, case: Case, points: Sequence[Config], arguments: Sequence[Any], runs_all: bool = True) -> None:
        """`points` are some of the space's. Their order matters only to a search, which may not run them all."""
        grids = [_grid(self.problem_size, self.grid_divs, list(self._block), point) for point in points]
        shared = [int(evaluate((self.smem_args or {}).get("size", 0), point)) for point in points]
        constraints, chosen = list(self._constraints), set(map(self.key_of, points))
        if len(points) < len(self.points):
            constraints.append(tabulate(self.points, [self.key_of(point) in chosen for point in self.points]))
        case.keys.update(
            entry=_substitute(self.kernel_name, lambda name: f"${{{name}}}", self.axes),
            backend="vendor",
            constraints=constraints,
            grid=[tabulate(points, extents) for extents in zip(*grids, strict=True)],
            block=[name if name in self.axes else size for name, size in self._block.items()],
            shared_bytes=tabulate(points, shared),
        )
        axes = {name: list(map(_as_choice, values)) for name, values in self.axes.items()}
        self._add_macros(case, points, {k: _slow_first(v) if runs_all else v for k, v in axes.items()})
        _add_compiler_options(case, self.compiler_options or [], self._add_source(case, points))
        self._add_globals(case)
        # Kernel Tuner gives each argument a buffer of its own, even where two are one array.
        case.keys["args"] = [case.items({f"arg{i}": _as_it_lies(value)})[0] for i, value in enumerate(arguments)]
        case.name_sizes()


def expect_answer(case: Case, arguments: Sequence[Any], answer: Sequence[Any], atol: float) -> None:
    def laid_out(value: Any, want: Any) -> Any:
        want = want if is_array(want) else np.asarray(want)
        return np.reshape(want, value.shape).T if _is_by_columns(value) and np.size(want) == value.size else want

    pairs = enumerate(zip(arguments, answer, strict=True))
    case.keys["tolerance"] = {"rtol": RTOL, "atol": atol}
    case.mark_outputs(
        {f"arg{i}": laid_out(*pair) for i, pair in pairs if pair[1] is not None and is_array(pair[0])}, []
    )
