"""The few calls of NVIDIA's driver that the package makes itself: to read a caller's tensor, and to launch on it."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import uuid
from collections.abc import Iterator
from typing import Any

from ._command import Error

LIBRARY = "libcuda.so.1"


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(LIBRARY)
    except OSError as error:
        raise Error(f"this needs a GPU, and NVIDIA's driver could not be loaded: {error}") from None
    if code := library.cuInit(0):
        raise Error(f"this needs a GPU, and NVIDIA's driver could not start: error {code}")
    return library


def has_gpu() -> bool:
    try:
        return bool(_library())
    except Error:
        return False


def call(function: str, *arguments: Any) -> None:
    if code := getattr(_library(), function)(*arguments):
        name = ctypes.c_char_p()
        _library().cuGetErrorName(code, ctypes.byref(name))
        raise Error(f"{function} failed: {name.value.decode() if name.value else code}")


def _device(ordinal: int) -> ctypes.c_int:
    device = ctypes.c_int()
    call("cuDeviceGet", ctypes.byref(device), ordinal)
    return device


@functools.cache
def _context(ordinal: int) -> ctypes.c_void_p:
    context = ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), _device(ordinal))
    return context


@contextlib.contextmanager
def on_device(ordinal: int) -> Iterator[None]:
    """Enters the GPU's primary context, which is the one that PyTorch, CuPy and JAX use."""
    call("cuCtxPushCurrent_v2", _context(ordinal))
    try:
        yield
    finally:
        call("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))


def quiet_gpus() -> list[str]:
    """Waits for this process's work on each GPU that it has opened, and gives their UUIDs. It starts no driver."""
    count, flags, is_open, found = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int(), []
    with contextlib.suppress(OSError, Error):
        if ctypes.CDLL(LIBRARY, os.RTLD_NOLOAD).cuDeviceGetCount(ctypes.byref(count)):
            return []
        for ordinal in range(count.value):
            call("cuDevicePrimaryCtxGetState", _device(ordinal), ctypes.byref(flags), ctypes.byref(is_open))
            if is_open:
                name = ctypes.create_string_buffer(16)
                call("cuDeviceGetUuid_v2", name, _device(ordinal))
                with on_device(ordinal):
                    call("cuCtxSynchronize")
                found.append(f"GPU-{uuid.UUID(bytes=name.raw)}")
    return found


def device_name(ordinal: int) -> str:
    name = ctypes.create_string_buffer(256)
    call("cuDeviceGetName", name, len(name), _device(ordinal))
    return name.value.decode()
