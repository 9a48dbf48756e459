"""Turns a Python function of the params into a suite's expression, since the command cannot call Python."""

from __future__ import annotations

import enum
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._command import Error

MOST_POINTS = 2_000_000
Point = Mapping[str, Any]


def plain_number(value: Any) -> Any:
    if isinstance(value, enum.Enum) and isinstance(value, (int, str)):
        return value.value
    return value.item() if isinstance(value, np.generic) else value


def _as_read(choice: Any) -> Any:
    """The command takes a param's text for a number if it spells one."""
    if isinstance(choice, str) and re.fullmatch(r"[-+]?(0|[1-9]\d*|0[xX][\da-fA-F]+)", choice):
        return int(choice, 0)
    if isinstance(choice, str) and re.fullmatch(r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)", choice):
        return float(choice) if math.isfinite(float(choice)) else choice
    return choice


def is_same(given: Any, answered: Any) -> bool:
    """Whether a result has this value of a param. It has a float to 15 digits."""
    given = _as_read(given)
    if isinstance(given, float) and isinstance(answered, (int, float)):
        return f"{given:.15g}" == f"{answered:.15g}"
    return bool(given == answered) or str(given) == str(answered)


def product(axes: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    if (count := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise Error(f"the params have {count} combinations, and Python lists at most {MOST_POINTS}; use kfarm.tune")
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


def literal(value: Any) -> str:
    value = plain_number(value)
    if isinstance(value, (bool, int, float)):
        return repr(int(value) if isinstance(value, bool) else value)
    text = str(value)
    quote = next((quote for quote in "'\"" if quote not in text), None)
    if not quote or not text.isprintable():
        raise Error(f"the value {text!r} has a line break or both kinds of quote, which an expression cannot hold")
    return quote + text + quote


def tabulate(points: Sequence[Point], values: Sequence[Any]) -> str:
    """An expression that has each value at its point, and any of them elsewhere."""
    names = list(points[0])
    table = {tuple(point.values()): literal(value) for point, value in zip(points, values, strict=True)}
    for index in reversed(range(len(names))):
        without: dict[tuple[Any, ...], str] = {}
        if all(without.setdefault(key[:index] + key[index + 1 :], value) == value for key, value in table.items()):
            table = without
            del names[index]
    return _decide(names, list(table.items()), 0)


def _decide(names: list[str], rows: list[tuple[tuple[Any, ...], str]], index: int) -> str:
    """Halves one param's values at a time, so the depth grows with the logarithm of the table."""
    if len({value for _, value in rows}) == 1:
        return rows[0][1]
    choices = list(dict.fromkeys(key[index] for key, _ in rows))
    if len(choices) == 1:
        return _decide(names, rows, index + 1)
    half = dict.fromkeys(choices[: len(choices) // 2])
    inside = _decide(names, [row for row in rows if row[0][index] in half], index)
    outside = _decide(names, [row for row in rows if row[0][index] not in half], index)
    test = f"{names[index]} in [{', '.join(literal(_as_read(choice)) for choice in half)}]"
    return inside if inside == outside else f"({inside} if {test} else {outside})"
