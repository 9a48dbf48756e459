"""Lends a copy of an array to the command's GPU worker through CUDA IPC, so that its elements pass through no file.

The suite names a .npy file that has a header alone, with the loan's name in it. The handle is in the command's
environment, so the file is of no use anywhere else. The worker never sees the caller's own memory.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import secrets
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _driver
from ._arrays import Tensor
from ._command import Error

LEAST_BYTES = 1 << 20  # a smaller array is quicker as a file
LEAST_HOST_BYTES = 32 << 20  # and so is one of the host's, for which this process may have to open the GPU
BLOCK_BYTES = 2 << 20  # a handle opens whole blocks of this size, so the copy must share none with the caller's arrays
HANDLE_BYTES = 64


def _free(gpu: int, address: ctypes.c_uint64, maker: int) -> None:
    if os.getpid() == maker:
        with contextlib.suppress(Error), _driver.on_device(gpu):
            _driver.call("cuMemFree_v2", address)


class Loan:
    """The elements in C order: on the GPU until `end`, and after that on the host."""

    def __init__(self, tensor: Tensor, gpu: int) -> None:
        self.name = secrets.token_hex(16)
        self._gpu, self._dtype, self._shape = gpu, tensor.dtype, tensor.shape
        self._address, self._bytes = ctypes.c_uint64(), ctypes.c_size_t(tensor.bytes)
        self._kept: NDArray[Any] | None = None
        with _driver.on_device(gpu):
            whole_blocks = ctypes.c_size_t(tensor.bytes + -tensor.bytes % BLOCK_BYTES)
            _driver.call("cuMemAlloc_v2", ctypes.byref(self._address), whole_blocks)
            self._release = weakref.finalize(self, _free, gpu, self._address, os.getpid())
            self._fill(tensor)
            self.handle = self._export()

    def _fill(self, tensor: Tensor) -> None:
        _driver.call("cuCtxSynchronize")
        if tensor.gpu == self._gpu and tensor.is_contiguous:
            _driver.call("cuMemcpyDtoD_v2", self._address, ctypes.c_uint64(tensor.address), self._bytes)
        else:
            elements = np.ascontiguousarray(tensor.elements())
            _driver.call("cuMemcpyHtoD_v2", self._address, ctypes.c_void_p(elements.ctypes.data), self._bytes)
        _driver.call("cuCtxSynchronize")

    def _export(self) -> str | None:
        """None on a system that has no IPC."""
        handle = ctypes.create_string_buffer(HANDLE_BYTES)
        try:
            _driver.call("cuIpcGetMemHandle", handle, self._address)
        except Error:
            return None
        return handle.raw.hex()

    def write_header(self, path: Path) -> None:
        header = {"descr": self._dtype.str, "fortran_order": False, "shape": self._shape, "kfarm_loan": self.name}
        with open(path, "wb") as file:
            np.lib.format.write_array_header_1_0(file, header)  # type: ignore[no-untyped-call,unused-ignore]

    def elements(self) -> NDArray[Any]:
        if self._kept is not None:
            return self._kept
        elements = np.empty(self._shape, self._dtype)
        with _driver.on_device(self._gpu):
            _driver.call("cuMemcpyDtoH_v2", ctypes.c_void_p(elements.ctypes.data), self._address, self._bytes)
        return elements

    def end(self, keeps: bool) -> None:
        """Gives the GPU's memory back. The host must keep the elements if the suite is still to be saved."""
        if keeps:
            self._kept = self.elements()
        self._release()
