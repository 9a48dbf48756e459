"""Checks the Python package's GPU paths, and times its decorator beside triton.autotune.

Usage: python_gpu.py PART [N]. It needs a GPU, PyTorch and Triton; `arrays` needs CuPy and JAX too.
For cold caches, point KFARM_CACHE and TRITON_CACHE_DIR at new folders.
"""

# mypy: ignore-errors
import itertools
import sys
import time
from collections import Counter

import kfarm
import numpy as np
import triton
import triton.language as tl

SCALE = """
__global__ void scale(float *y, const float *x, int n) {
    int i = blockIdx.x * B + threadIdx.x;
    if (i < n) y[i] = 2 * x[i];
}"""
N = 1 << 16
KEYS = {"params": {"B": [64, 256]}, "grid": "cdiv(n, B)", "block": "B", "on": "gpu", "progress": False}
CONFIGS = [
    triton.Config({"BM": m, "BN": n, "BK": k}, num_warps=warps, num_stages=stages)
    for m, n, k, warps, stages in itertools.product([64, 128, 256], [64, 128, 256], [32, 64, 128], [4, 8], [3, 4])
    if min(m, n) < 256
]


@triton.jit
def gemm(c, a, b, n, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(1) * BM + tl.arange(0, BM)
    columns = tl.program_id(0) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    sums = tl.zeros((BM, BN), tl.float32)
    for k in range(0, n, BK):
        left = tl.load(a + rows[:, None] * n + (k + depth)[None, :])
        sums = tl.dot(left, tl.load(b + columns[None, :] * n + (k + depth)[:, None]), sums)
    tl.store(c + rows[:, None] * n + columns[None, :], sums)


@triton.jit
def double(y, x, step, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(y + i, 2 * tl.load(x + i * step, mask=i < n), mask=i < n)


def tune_scale(y, x):
    want = 4 * np.arange(N, dtype=np.float32)
    result = kfarm.tune("scale", SCALE, args={"y": y, "x": x, "n": N}, expect={"y": want}, shared_bytes=65536, **KEYS)
    assert all(trial.status == "pass" for trial in result), result.results
    return result.best, want


def torch_launch():
    import torch

    x, y = torch.arange(2.0 * N, device="cuda", requires_grad=True)[::2], torch.zeros(N, device="cuda")
    best, want = tune_scale(y, x)
    assert not y.any()
    with torch.cuda.stream(torch.cuda.Stream()):
        best.kernel(y, x.contiguous(), N)
        assert np.array_equal(y.cpu().numpy(), want)
    print(best)


def coarsened_launch():
    import torch

    n = 1 << 24
    x, y = torch.randn(n, device="cuda"), torch.zeros(n + 1, device="cuda")
    keys = {**KEYS, "params": {"B": [32, 64]}, "backend": "embedded", "passes": {"coarsen": "on"}}
    best = kfarm.tune("scale", SCALE, args={"y": y[:n], "x": x, "n": n}, expect={"y": 2 * x}, **keys).best
    assert best.backend == "embedded", best
    # The second is not aligned, so it takes the fallback.
    for target in (y[:n], y[1:]):
        best.kernel(target.zero_(), x, n)
        assert torch.equal(target, 2 * x)
    print(best)


def arrays():
    import cupy
    import jax.numpy as jnp

    y = cupy.zeros(N, "f4")
    best, want = tune_scale(y, cupy.arange(2 * N, dtype="f4")[::2])
    with cupy.cuda.Stream(non_blocking=True):
        best.kernel(y, 2 * cupy.arange(N, dtype="f4"), N)
        assert np.array_equal(y.get(), want)
    print("CuPy:", best, flush=True)
    print("JAX on", jnp.zeros(1).devices(), tune_scale(jnp.zeros(N), 2.0 * jnp.arange(N))[0])


def kernel_tuner():
    x = np.arange(N, dtype=np.float32)
    arguments, params = [np.zeros_like(x), x, np.int32(N)], {"B": [64, 128, 256]}
    rows, env = kfarm.tune_kernel(
        "scale", SCALE, N, arguments, params, block_size_names=["B"], answer=[2 * x, None, None]
    )
    assert len(rows) == 3 and all(len(row["times"]) >= 3 for row in rows)
    print(env["device_name"])


def call_cost():
    import torch

    x, y = torch.randn(2 * N, device="cuda").bfloat16(), torch.zeros(N, device="cuda", dtype=torch.bfloat16)
    configs = [triton.Config({"B": b}) for b in (256, 1024)]
    ours = kfarm.autotune(configs, ["n"], reference=lambda y, x, step, n: {"y": 2 * x})(double)
    for name, tuned in (("kfarm", ours), ("triton", triton.autotune(configs, ["n"])(double))):
        launch, arguments = tuned[lambda meta: (N // meta["B"],)], (y.zero_(), x[::2], 2, N)
        launch(*arguments)
        assert torch.equal(y, 2 * x[::2])
        seconds = []
        for _ in range(5):
            start = time.perf_counter()
            for _ in range(500):
                launch(*arguments)
            seconds.append(time.perf_counter() - start)
        print(f"{name}: {min(seconds) / 500 * 1e6:.1f} us of the host's time for a call", flush=True)


def product(decorate):
    import torch

    n = 4096
    a, b = (torch.randn(n, n, device="cuda", dtype=torch.half) for _ in range(2))
    c = torch.zeros(n, n, device="cuda")
    tuned = decorate(gemm)
    launch = tuned[lambda meta: (n // meta["BN"], n // meta["BM"])]
    start = time.perf_counter()
    launch(c, a, b, n)
    torch.cuda.synchronize()
    print(f"first call: {time.perf_counter() - start:.2f} s; {tuned.best_config}", flush=True)
    if result := getattr(tuned, "result", None):
        print(f"run {result.run}:", dict(Counter(trial.status for trial in result)), result.best, flush=True)
    torch.testing.assert_close(c, a.float() @ b.float().T, rtol=1e-2, atol=1e-1)
    print(
        f"right; the winner takes {1000 * triton.testing.do_bench(lambda: launch(c, a, b, n)):.1f} us by Triton's timer"
    )


def product_kfarm(budget=None):
    product(kfarm.autotune(CONFIGS, ["n"], budget=budget and int(budget)))


def product_triton():
    product(triton.autotune(CONFIGS, ["n"]))


if __name__ == "__main__":
    parts = [torch_launch, coarsened_launch, arrays, kernel_tuner, call_cost, product_kfarm, product_triton]
    {part.__name__: part for part in parts}[sys.argv[1]](*sys.argv[2:])
