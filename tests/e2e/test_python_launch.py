"""What `result.best.kernel` asks of the driver, and what it refuses. The calls are recorded, not made."""

import contextlib
import ctypes
import dataclasses

import numpy as np
import pytest
from harness import needs_cuda
from package import kf  # noqa: F401

# ruff: noqa: F811

SOURCE = """
__global__ void scale(float *y, const float *x, int n, float by) {
    int i = blockIdx.x * B + threadIdx.x;
    if (i < n) y[i] = by * x[i];
}"""
X = np.arange(128, dtype=np.float32)


def record_driver(monkeypatch):
    """Host arrays then pass for a GPU's."""
    from kfarm import _arrays, _driver, _launch

    calls = []

    def record(name, *arguments):
        if name == "cuLaunchKernel":
            kinds = zip([ctypes.c_uint64, ctypes.c_uint64, ctypes.c_int, ctypes.c_float], arguments[9], strict=True)
            calls.append((*arguments[1:8], arguments[8].value, [kind.from_address(at).value for kind, at in kinds]))
        elif name == "cuModuleGetFunction":
            calls.append(arguments[2].decode())

    monkeypatch.setattr(_driver, "call", record)
    monkeypatch.setattr(_driver, "on_device", lambda gpu: contextlib.nullcontext())
    monkeypatch.setattr(_launch, "tensor_of", lambda a, stream: dataclasses.replace(_arrays.tensor_of(a), gpu=0))
    return calls


def test_a_launch_has_the_tuned_shape_and_other_problems_are_refused(kf, monkeypatch):
    args = {"y": np.zeros_like(X), "x": X, "n": 128, "by": 2.0}
    keys = {"params": {"B": 32}, "grid": "n // B", "block": "B", "shared_bytes": "3 * B", "progress": False}
    keys["budget"] = 1
    best = kf.tune("scale", SOURCE, args=args, expect={"y": 2 * X}, backend="vendor", **keys).best
    y = np.zeros_like(X)
    with pytest.raises(kf.Error, match="'y' must be an array on a GPU"):
        best.kernel(y, X, 128, 2.0)

    calls = record_driver(monkeypatch)
    best.kernel(y, X, 128, 2.0, stream=77)
    best.kernel(y, X, np.int32(128), 0.5)
    shape, pointers = (4, 1, 1, 32, 1, 1, 96), [y.ctypes.data, X.ctypes.data]
    assert calls == [best.symbol, (*shape, 77, [*pointers, 128, 2]), (*shape, None, [*pointers, 128, 0.5])]

    for arguments, message in [
        ((y, X, 128), "takes 4 arguments"),
        ((y, X, 256, 2), "'n' was tuned as 128"),
        ((y[:64], X, 128, 2), "256 bytes of f32, but was tuned with 512"),
        ((y.view(np.int32), X, 128, 2), "of i32"),
        ((np.zeros(256, np.float32)[::2], X, 128, 2), "contiguous"),
        ((y, y, 128, 2), "were apart"),
    ]:
        with pytest.raises(kf.Error, match=message):
            best.kernel(*arguments)
    assert len(calls) == 3

    best = kf.tune("scale", SOURCE, args=args, expect={"y": 2 * X}, launches=[{}, {}], **keys).best
    with pytest.raises(kf.Error, match="one plain CUDA launch"):
        best.kernel(y, X, 128, 2.0)


@needs_cuda
@pytest.mark.filterwarnings("ignore:.*specialised")
def test_a_winner_that_a_pass_relaunched_gets_that_launch_or_else_the_fallback(kf, monkeypatch):
    n = 1 << 18
    memory = np.zeros(2 * n + 128, np.float32)
    start = -memory.ctypes.data % 256 // 4
    y, x = memory[start : start + n], memory[start + n : start + 2 * n]
    keys = {"params": {"B": [16, 32]}, "grid": "n // B", "block": "B", "backend": "embedded", "checks": "memory"}
    args = {"y": y, "x": x, "n": n, "by": 2.0}
    best = kf.tune("scale", SOURCE, args=args, expect={"y": 0}, passes={"coarsen": "on"}, **keys).best
    assert best.passes == {"coarsen": "on"}
    calls = record_driver(monkeypatch)
    best.kernel(y, x, n, 2.0)
    best.kernel(y, x, n, 3.0)
    own, fallback = (call[0] * call[3] for call in calls[1::2])
    assert own < fallback == n
