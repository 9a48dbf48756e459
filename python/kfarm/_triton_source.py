"""Writes a @triton.jit function and all that it uses as a file of its own.

The file that defines it may be a notebook, or a script that imports PyTorch and trains a model; neither can be run for
each compile.
"""

from __future__ import annotations

import ast
import math
import re
import types
from typing import Any

import triton
import triton.language as tl

from ._command import Error
from ._table import plain_number

HEADER = "import triton\nimport triton.language as tl\n"


def spell(value: Any) -> str:
    """A constant as the Triton front end reads it from a param."""
    value = plain_number(value.value if isinstance(value, tl.constexpr) else value)
    if isinstance(value, tl.dtype):
        return repr(value).replace("triton.language.", "tl.")
    if isinstance(value, float) and math.isinf(value):
        return "1e999" if value > 0 else "-1e999"
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        raise Error(f"kfarm.autotune cannot pass the constant {value!r} to another process") from None
    return repr(value)


def _is_tritons(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).split(".")[0] == "triton"


class _Module:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {"triton": triton, "tl": tl}
        self.parts = [HEADER]

    def add(self, name: str, value: Any) -> None:
        if name in self.values:
            if self.values[name] is not value and repr(self.values[name]) != repr(value):
                raise Error(f"the kernel and its helpers use the name '{name}' for two things; rename one")
            return
        self.values[name] = value
        self.parts.append(self._define(name, value))

    def _define(self, name: str, value: Any) -> str:
        if isinstance(value, types.ModuleType):
            return f"import {value.__name__} as {name}"
        if isinstance(value, triton.JITFunction) and not _is_tritons(value):
            return self._define_function(name, value)
        if isinstance(value, tl.constexpr):
            return f"{name} = tl.constexpr({spell(value)})"
        if _is_tritons(value) and hasattr(value, "__name__"):
            return f"from {value.__module__} import {value.__name__} as {name}"
        return f"{name} = {spell(value)}"

    def _define_function(self, name: str, function: Any) -> str:
        scope = function.get_capture_scope()
        names = [node for node in ast.walk(ast.parse(function.src)) if isinstance(node, ast.Name)]
        own = {*function.arg_names, *(node.id for node in names if isinstance(node.ctx, ast.Store))}
        for used in sorted({node.id for node in names} - own):
            if used in scope:
                self.add(used, scope[used])
        settings = {
            "noinline": function.noinline,
            "do_not_specialize": [p.name for p in function.params if p.do_not_specialize],
            "do_not_specialize_on_alignment": [p.name for p in function.params if p.do_not_specialize_on_alignment],
        }
        given = ", ".join(f"{key}={value!r}" for key, value in settings.items() if value)
        return f"\n@triton.jit({given})\n" + re.sub(r"def\s+\w+", f"def {name}", function.src, count=1)


def standalone_source(function: Any) -> str:
    module = _Module()
    module.add(function.__name__, function)
    return "\n".join(module.parts)
