"""Writes a @triton.jit function and all that it uses as a file of its own.

The file that defines it may be a notebook, or a script that imports PyTorch and trains a model; neither can be run for
each compile. Helpers and constants of all modules come into the one file, under other names where theirs would clash.
"""

from __future__ import annotations

import ast
import itertools
import math
import sys
import types
from collections.abc import Iterable
from typing import Any

import triton
import triton.language as tl

from ._command import Error
from ._table import plain_number

HEADER = "import triton\nimport triton.language as tl\n"


def _is_importable(value: Any) -> bool:
    """Whether it is Triton's or the standard library's, and so at hand wherever Triton is."""
    home = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return hasattr(value, "__name__") and str(home).split(".")[0] in {"triton", *sys.stdlib_module_names}


def _is_function(value: Any) -> bool:
    return isinstance(value, (triton.JITFunction, getattr(triton.runtime.jit, "ConstexprFunction", ())))


def _decorator(function: Any) -> str:
    if not isinstance(function, triton.JITFunction):
        return "@triton.constexpr_function"
    if type(function).__name__.startswith("Gluon"):
        raise Error("kfarm.autotune takes @triton.jit functions, and no Gluon")
    settings = {
        "noinline": function.noinline,
        "debug": function.debug,
        "do_not_specialize": [p.name for p in function.params if p.do_not_specialize],
        "do_not_specialize_on_alignment": [p.name for p in function.params if p.do_not_specialize_on_alignment],
    }
    return f"@triton.jit({', '.join(f'{key}={value!r}' for key, value in settings.items() if value)})"


def _drop_idle_annotations(tree: ast.FunctionDef, function: Any) -> bool:
    """Those that mean nothing to Triton, such as torch.Tensor, would need their modules. Says if there were any."""
    params = getattr(function, "params", [])
    heeded = {p.name for p in params if p.is_constexpr or p.is_const or p.annotation_type}
    idle = [arg for arg in tree.args.args if arg.annotation and arg.arg not in heeded]
    has_any, tree.returns = bool(idle or tree.returns), None
    for arg in idle:
        arg.annotation = None
    return has_any


def _scope_of(function: Any) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {**function.__globals__, **{name: cell.cell_contents for name, cell in cells}}


class _Renamer(ast.NodeTransformer):
    """Turns each name from outside a function, and each `module.name` of the user's, into a name of the new file."""

    def __init__(self, file: Standalone, function: Any, tree: ast.AST) -> None:
        stored = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
        self.own = {*stored, *(node.arg for node in ast.walk(tree) if isinstance(node, ast.arg))}
        self.scope = {name: value for name, value in _scope_of(function.fn).items() if name not in self.own}
        self.file, self.has_changed = file, False

    def _module_at(self, node: ast.expr) -> types.ModuleType | None:
        value = self.scope.get(node.id) if isinstance(node, ast.Name) else None
        if isinstance(node, ast.Attribute):
            value = getattr(self._module_at(node.value), node.attr, None)
        return value if isinstance(value, types.ModuleType) and not _is_importable(value) else None

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        module = self._module_at(node.value)
        if not module or not hasattr(module, node.attr):
            return self.generic_visit(node)
        self.has_changed = True
        return ast.Name(self.file.add(node.attr, getattr(module, node.attr), self.own), ast.Load())

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = self.file.add(node.id, self.scope[node.id], self.own) if node.id in self.scope else node.id
        self.has_changed |= name != node.id
        return ast.Name(name, node.ctx)


class Standalone:
    def __init__(self, function: Any, arguments: Iterable[Any]) -> None:
        """Functions among the `arguments` come into the file too."""
        self._values: dict[str, Any] = {"triton": triton, "tl": tl}
        self._parts = [HEADER]
        self.entry = self.add(function.__name__, function)
        for value in arguments:
            if isinstance(getattr(value, "value", value), triton.JITFunction):
                self.spell(value)

    @property
    def text(self) -> str:
        return "\n".join(self._parts)

    def spell(self, value: Any) -> str:
        """A constant as the Triton front end reads it from a param."""
        value = plain_number(value.value if isinstance(value, tl.constexpr) else value)
        if isinstance(value, triton.JITFunction):
            return f"jit.{self.add(value.__name__, value)}"
        if isinstance(value, tl.dtype):
            return repr(value).replace("triton.language.", "tl.")
        if isinstance(value, float) and math.isinf(value):
            return "1e999" if value > 0 else "-1e999"
        text = repr(tuple(value) if isinstance(value, tuple) else value)
        try:
            ast.literal_eval(text)
        except (ValueError, SyntaxError):
            raise Error(f"kfarm.autotune cannot pass the constant {value!r} to another process") from None
        return text

    def add(self, wanted: str, value: Any, avoided: set[str] | None = None) -> str:
        """Gives the name that the value has in the file."""
        names = (f"{wanted}_{number}" if number else wanted for number in itertools.count())
        name = next(name for name in names if self._values.get(name, value) is value and name not in (avoided or ()))
        if name not in self._values:
            self._values[name] = value
            self._parts.append(self._define(name, value))
        return name

    def _define(self, name: str, value: Any) -> str:
        if isinstance(value, types.ModuleType):
            return f"import {value.__name__} as {name}"
        if _is_importable(value):
            return f"from {value.__module__} import {value.__name__} as {name}"
        if _is_function(value):
            return self._define_function(name, value)
        number = getattr(value, "value", value)
        is_nan = isinstance(number, float) and math.isnan(number)
        spelled = "float('nan')" if is_nan else self.spell(value).removeprefix("jit.")
        return f"{name} = tl.constexpr({spelled})" if isinstance(value, tl.constexpr) else f"{name} = {spelled}"

    def _define_function(self, name: str, function: Any) -> str:
        tree = ast.parse(function.src).body[0]
        assert isinstance(tree, ast.FunctionDef)
        has_dropped = _drop_idle_annotations(tree, function)
        renamer = _Renamer(self, function, tree)
        renamer.visit(tree)
        is_as_written, tree.name = tree.name == name and not (has_dropped or renamer.has_changed), name
        return f"\n{_decorator(function)}\n{function.src if is_as_written else ast.unparse(tree)}\n"
