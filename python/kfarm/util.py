"""What scripts for Kernel Tuner take from its module of this name."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any


def get_config_string(
    params: Mapping[str, Any], keys: Collection[str] | None = None, units: Mapping[str, str] | None = None
) -> str:
    """A row on one line."""

    def spell(name: str, value: Any) -> str:
        return f"{name}={value:.3f}{(units or {}).get(name, '')}" if isinstance(value, float) else f"{name}={value}"

    return ", ".join(
        spell(name, value) for name, value in params.items() if (name in keys if keys else name != "kfarm")
    )
