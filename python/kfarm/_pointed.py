"""Finds the tensors whose addresses another tensor holds, so that a trial can have copies of those too."""

from __future__ import annotations

import contextlib
import gc
from typing import Any

import numpy as np

from ._arrays import Tensor, tensor_of
from ._command import Error

MOST_POINTERS = 1 << 16
ADDRESSES = range(1 << 20, 1 << 48)


def tensors_behind(table: Any, layout: Tensor) -> list[Tensor]:
    """Among the living tensors of the table's own class. Of those that hold one address, the largest serves."""
    if layout.type not in ("i64", "u64") or not 0 < layout.count <= MOST_POINTERS:
        return []
    wanted = {int(word) for word in np.unique(layout.elements()) if word}
    if not wanted or not all(word in ADDRESSES for word in wanted):
        return []
    living = []
    for value in gc.get_objects():
        if issubclass(type(value), type(table)):
            with contextlib.suppress(Error):
                living.append(tensor_of(value))
    found = []
    for tensor in sorted(living, key=lambda tensor: -tensor.extent[1]):
        if within := {word for word in wanted if 0 <= word - tensor.address < tensor.extent[1]}:
            found.append(tensor)
            wanted -= within
    return sorted(found, key=lambda tensor: tensor.address)
