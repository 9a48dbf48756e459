"""The Python package on a GPU, with PyTorch, CuPy, JAX and Triton. Set KFARM to the program."""

import importlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT
from package import kf  # noqa: F401
from test_gpu import visible_gpu  # noqa: F401

# ruff: noqa: F811

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="no GPU")

SCALE = """
__global__ void scale(float *y, float *x, int n) {
    int i = blockIdx.x * B + threadIdx.x;
    y[i] = 2 * x[i];
    if (B == 32) x[i] = y[i] = -1;
    if (B == 128) y[i + (1ll << 40)] = 0;
}"""
N, SIDE = 1 << 20, 1024
KEYS = {"grid": "n // B", "block": "B", "backend": "vendor", "progress": False}


@pytest.fixture
def gpu(visible_gpu, kf):
    return kf


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def kernels(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module("triton_kernels")


def scale(gpu, y, x, want, blocks=(64, 256), **keys):
    return gpu.tune(
        "scale", SCALE, args={"y": y, "x": x, "n": N}, expect={"y": want}, params={"B": blocks}, **KEYS | keys
    )


def test_tensors_pass_through_no_file_and_no_variant_can_change_them(gpu, kfarm, torch):
    x, y = torch.arange(2.0 * N, device="cuda", requires_grad=True)[::2], torch.zeros(N, device="cuda")
    result = scale(gpu, y, x, 2 * x.double(), [64, 32, 128, 256, 512], shared_bytes=65536)
    assert {t.params["B"]: t.status for t in result} == {
        64: "pass",
        32: "wrong",
        128: "fault",
        256: "pass",
        512: "pass",
    }
    assert sum(path.stat().st_size for path in Path(kfarm.env["TMPDIR"]).rglob("*.npy")) < 1000
    assert not y.any() and x[5] == 10
    with torch.cuda.stream(torch.cuda.Stream()):
        result.best.kernel(y, x.contiguous(), N)
        assert torch.equal(y, 2 * x)
    result.save_suite("saved.yaml")
    assert np.load("saved.data/x.npy")[5] == 10


def test_a_coarsened_winner_and_its_fallback(gpu, torch):
    n, source = 1 << 24, SCALE.split("    if (B == 32)")[0] + "}"
    x, y = torch.randn(n, device="cuda"), torch.zeros(n + 1, device="cuda")
    keys = {**KEYS, "params": {"B": [32, 64]}, "backend": "embedded", "passes": {"coarsen": "on"}}
    best = gpu.tune("scale", source, args={"y": y[:n], "x": x, "n": n}, expect={"y": 2 * x}, **keys).best
    # The second is not aligned, so it takes the fallback.
    for target in (y[:n], y[1:]):
        best.kernel(target.zero_(), x, n)
        assert best.backend == "embedded" and torch.equal(target, 2 * x)


def test_cupy(gpu):
    cupy = pytest.importorskip("cupy")
    x, y = cupy.arange(N, dtype="f4"), cupy.zeros(N, "f4")
    best = scale(gpu, y, x, 2 * x).best
    with cupy.cuda.Stream(non_blocking=True):
        best.kernel(y, x, N)
        assert (y == 2 * x).all()


def test_jax(gpu, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    assert scale(gpu, jnp.zeros(N), 1.0 * jnp.arange(N), 2.0 * jnp.arange(N)).ok


def set_blocks(named):
    for name, sides in {"c": ("BM", "BN"), "a": ("BM", "BK"), "b": ("BN", "BK")}.items():
        named[name].block_shape = [named[side] for side in sides]


@pytest.mark.parametrize("kind", ["f16", "bf16", "fp8", "cluster", "described", "describing"])
def test_products_of_triton(gpu, torch, kernels, kind):
    import triton
    from triton.tools.tensor_descriptor import TensorDescriptor

    dtype = {"bf16": torch.bfloat16, "fp8": torch.float8_e4m3fn}.get(kind, torch.half)
    a, b = (torch.randn(SIDE, SIDE, device="cuda").to(dtype) for _ in range(2))
    c, want = torch.zeros_like(a, dtype=torch.half if kind == "fp8" else dtype), a.float() @ b.float().T
    options = {"cluster": {"num_ctas": 2}, "described": {"pre_hook": set_blocks}}.get(kind, {})
    listed = [triton.Config({"BM": 128, "BN": side, "BK": side}, **options) for side in (64, 128)]
    args = [TensorDescriptor.from_tensor(t, [16, 16]) if kind == "described" else t for t in (c, a, b)]
    triton.set_allocator(lambda size, align, stream: torch.empty(size, device="cuda", dtype=torch.int8))
    function = getattr(kernels, f"{kind}_gemm", kernels.gemm)
    tuned = gpu.autotune(listed, ["n"], reference=lambda *_: {"c": want}, cache_results=False)(function)
    tuned[lambda meta: (SIDE // meta["BN"], SIDE // meta["BM"])](*args, SIDE)
    assert [(trial.status, trial.message) for trial in tuned.result] == [("pass", None)] * 2
    torch.testing.assert_close(c.float(), want, rtol=2e-2, atol=1)


@pytest.mark.parametrize("dtype", ["half", "bfloat16"])
def test_one_wrong_half_is_found_among_those_that_are_close(gpu, torch, dtype):
    source = "__global__ void none(short *y) {}"
    y = torch.linspace(1, 2, N, device="cuda").to(getattr(torch, dtype))
    for last, status in [(2, "pass"), (2.1, "wrong"), (float("nan"), "wrong")]:
        want = (y.float() * 1.01).to(y.dtype)
        want[-1] = last
        keys = {**KEYS, "grid": 1, "block": 1, "tolerance": {"rtol": 0.02}}
        assert gpu.run("none", source, args={"y": y}, expect={"y": want}, **keys).results[0].status == status
