"""Reads any library's array through DLPack, on the host or on a GPU, and never writes to it."""

from __future__ import annotations

import ctypes
import dataclasses
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _driver
from ._command import Error

# DLPack's kinds of device and codes of types, from dlpack.h.
ON_HOST = (1, 3)
ON_GPU = (2, 13)
KIND_OF_CODE = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
NARROW_OF_CODE = {4: "bf16", 10: "e4m3", 12: "e5m2"}
NARROW_OF_NAME = {"bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}  # as ml_dtypes adds them to NumPy
LEGACY_STREAM = 1


class _DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_DLTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True)
class Tensor:
    """Where an array lies. `owner` keeps its memory alive."""

    owner: object
    address: int
    gpu: int | None
    dtype: np.dtype[Any]
    narrow: str | None  # a float that NumPy lacks; `dtype` is then unsigned, and holds its bits
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes

    @property
    def type(self) -> str:
        return self.narrow or type_name(self.dtype)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.count * self.dtype.itemsize

    @property
    def is_contiguous(self) -> bool:
        dense = _dense_strides(self.shape, self.dtype.itemsize)
        return all(size == 1 or a == b for size, a, b in zip(self.shape, self.strides, dense, strict=True))

    @property
    def extent(self) -> tuple[int, int]:
        """Its first byte and the one past its last, as offsets from `address`."""
        if 0 in self.shape:
            return 0, 0
        reaches = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        return sum(min(0, r) for r in reaches), sum(max(0, r) for r in reaches) + self.dtype.itemsize

    @property
    def place(self) -> object:
        """Equal for two that are one buffer."""
        return self.gpu, self.address, self.extent, self.type

    def as_it_lies(self) -> Tensor:
        """All the memory in `extent`, gaps included, as one row."""
        first, end = self.extent
        size = self.dtype.itemsize
        return Tensor(self, self.address + first, self.gpu, self.dtype, self.narrow, ((end - first) // size,), (size,))

    def memory(self) -> NDArray[np.uint8]:
        """A copy of the bytes in `extent`, with any gaps between the elements."""
        first, end = self.extent
        copy = np.empty(end - first, np.uint8)
        if self.gpu is None:
            ctypes.memmove(copy.ctypes.data, self.address + first, copy.size)
        elif copy.size:
            with _driver.on_device(self.gpu):
                _driver.call("cuCtxSynchronize")
                target, source = ctypes.c_void_p(copy.ctypes.data), ctypes.c_uint64(self.address + first)
                _driver.call("cuMemcpyDtoH_v2", target, source, ctypes.c_size_t(copy.size))
        return copy

    def elements(self) -> NDArray[Any]:
        """Its elements on the host. They may be the caller's own memory."""
        if isinstance(self.owner, np.ndarray):
            return self.owner.view(self.dtype)
        return np.ndarray(self.shape, self.dtype, self.memory().data, -self.extent[0], self.strides)

    def numbers(self) -> NDArray[Any]:
        """As `elements`, with the floats that NumPy lacks widened."""
        return _widen(self.elements(), self.narrow) if self.narrow else self.elements()

    def holding(self, elements: NDArray[Any]) -> Tensor:
        """Other elements of its type, on the host."""
        return dataclasses.replace(_of_numpy(elements), narrow=self.narrow)

    def rounded_to(self, type: str) -> Tensor | None:
        """Its floats as others of 16 bits or more, or its integers as others that hold them all; else None."""
        if self.type[0] in "iu" and re.fullmatch(r"[iu](8|16|32|64)", type):
            wide = self.elements()
            narrow = wide.astype(f"{type[0]}{int(type[1:]) // 8}")
            return _of_numpy(narrow) if np.array_equal(narrow, wide) else None
        if not (self.narrow or self.dtype.kind == "f") or type not in ("bf16", "f16", "f32", "f64"):
            return None
        if type != "bf16":
            return _of_numpy(self.numbers().astype(f"f{int(type[1:]) // 8}"))
        numbers = self.numbers().astype(np.float32)
        bits = numbers.view(np.uint32)
        nearest = np.where(np.isnan(numbers), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
        return dataclasses.replace(_of_numpy(nearest.astype(np.uint16)), narrow=type)


def _widen(bits: NDArray[Any], type: str) -> NDArray[Any]:
    """bf16 is the upper half of an f32, and e5m2 of an f16. e4m3 fits an f16 that is 256 times too small."""
    if type == "bf16":
        return (bits.astype(np.uint32) << 16).view(np.float32)
    wide = bits.astype(np.uint16)
    if type == "e5m2":
        return (wide << 8).view(np.float16).astype(np.float32)
    small = (wide >> 7 << 15 | (wide & 0x7F) << 7).view(np.float16).astype(np.float32)
    return np.where(wide & 0x7F == 0x7F, np.float32("nan"), 256 * small)


def _dense_strides(shape: tuple[int, ...], item_bytes: int) -> tuple[int, ...]:
    strides = []
    for size in reversed(shape):
        strides.append(item_bytes)
        item_bytes *= size
    return tuple(reversed(strides))


def type_name(dtype: np.dtype[Any]) -> str:
    """As a suite spells it."""
    name = f"{dtype.kind}{8 * dtype.itemsize}"
    if dtype.kind in "iu" or name in ("f16", "f32", "f64"):
        return name
    if spelling := {"b8": "u8", "c64": "cuComplex", "c128": "cuDoubleComplex"}.get(name):
        return spelling
    raise Error(f"kfarm has no type for {dtype}; view it as integers of the same width")


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or (hasattr(value, "__dlpack__") and not isinstance(value, np.generic))


def is_descriptor(value: Any) -> bool:
    """Whether it is a tensor descriptor of Triton's."""
    return hasattr(value, "block_shape") and hasattr(value, "base")


def array_of(value: Any) -> Any:
    """The array that it is or, as a descriptor or what triton.reinterpret gives, stands for; else None."""
    return value if is_array(value) else value.base if is_array(getattr(value, "base", None)) else None


def _of_numpy(array: NDArray[Any]) -> Tensor:
    """NumPy's own DLPack refuses read-only arrays, records and other byte orders."""
    array = np.asarray(array)
    narrow = NARROW_OF_NAME.get(array.dtype.name)
    dtype = np.dtype(f"u{array.itemsize}") if narrow or array.dtype.kind == "b" else array.dtype
    return Tensor(array, array.ctypes.data, None, dtype, narrow, array.shape, array.strides)


def tensor_of(array: Any, stream: int = 0) -> Tensor:
    """The array's library makes `stream` wait for the work that fills it."""
    if isinstance(array, np.ndarray):
        return _of_numpy(array)
    if getattr(array, "requires_grad", False):
        array = array.detach()
    try:
        device = array.__dlpack_device__()[0]
        if device not in ON_HOST + ON_GPU:
            raise BufferError("it is neither on the host nor on an NVIDIA GPU")
        capsule = array.__dlpack__(stream=stream or LEGACY_STREAM) if device in ON_GPU else array.__dlpack__()
    except (BufferError, RuntimeError, ValueError) as error:
        raise Error(f"cannot read this {type(array).__name__}: {error}") from error
    raw = _open_capsule(capsule, b"dltensor").contents
    narrow = NARROW_OF_CODE.get(raw.code)
    if raw.lanes != 1 or raw.bits % 8 or not (narrow or raw.code in KIND_OF_CODE):
        raise Error(f"kfarm has no type for {getattr(array, 'dtype', raw.code)}; view it as integers of the same width")
    dtype = np.dtype(f"{KIND_OF_CODE.get(raw.code, 'u').replace('b', 'u')}{raw.bits // 8}")
    shape = tuple(raw.shape[i] for i in range(raw.ndim))
    strides = (
        tuple(raw.strides[i] * dtype.itemsize for i in range(raw.ndim))
        if raw.strides
        else _dense_strides(shape, dtype.itemsize)
    )
    gpu = raw.device_id if device in ON_GPU else None
    return Tensor(capsule, (raw.data or 0) + raw.byte_offset, gpu, dtype, narrow, shape, strides)
