"""Triton kernels of common kinds, for python_gpu.py and the GPU's tests. Each product is c = a @ b.T."""

# mypy: ignore-errors
import triton
import triton.language as tl


@triton.jit
def gemm(c, a, b, n, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    product(c, a, b, n, n, BM, BN, BK)


@triton.jit
def product(c, a, b, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(1) * BM + tl.arange(0, BM)
    columns = tl.program_id(0) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    sums = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        left = tl.load(a + rows[:, None] * k + (start + depth)[None, :])
        sums = tl.dot(left, tl.load(b + columns[None, :] * k + (start + depth)[:, None]), sums)
    tl.store(c + rows[:, None] * n + columns[None, :], sums)


@triton.jit
def described_gemm(c, a, b, n, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """The first three are tensor descriptors."""
    row, column = tl.program_id(1) * BM, tl.program_id(0) * BN
    sums = tl.zeros((BM, BN), tl.float32)
    for start in range(0, n, BK):
        sums = tl.dot(a.load([row, start]), b.load([column, start]).T, sums)
    c.store([row, column], sums.to(c.dtype))


@triton.jit
def describing_gemm(c, a, b, n, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [BM, BN])
    left = tl.make_tensor_descriptor(a, [n, n], [n, 1], [BM, BK])
    described_gemm(out, left, tl.make_tensor_descriptor(b, [n, n], [n, 1], [BN, BK]), n, BM, BN, BK)


@triton.jit
def softmax(y, x, columns, BLOCK: tl.constexpr):
    start = tl.program_id(0) * columns
    top = tl.full((BLOCK,), -float("inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    for first in range(0, columns, BLOCK):
        values = tl.load(x + start + first + tl.arange(0, BLOCK)).to(tl.float32)
        higher = tl.maximum(top, values)
        total = total * tl.exp(top - higher) + tl.exp(values - higher)
        top = higher
    highest = tl.max(top)
    scale = 1 / tl.sum(total * tl.exp(top - highest))
    for first in range(0, columns, BLOCK):
        places = start + first + tl.arange(0, BLOCK)
        tl.store(y + places, scale * tl.exp(tl.load(x + places).to(tl.float32) - highest))


@triton.jit
def attention(out, q, k, v, length, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    """Causal, on tensors of heads x length x D."""
    head = tl.program_id(1) * length * D + tl.arange(0, D)[None, :]
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    queries = tl.load(q + head + rows[:, None] * D)
    top = tl.full((BM,), -float("inf"), tl.float32)
    total = tl.zeros((BM,), tl.float32)
    sums = tl.zeros((BM, D), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * BM, BN):
        columns = first + tl.arange(0, BN)
        scores = tl.dot(queries, tl.load(k + head + columns[:, None] * D).T) * D**-0.5
        scores = tl.where(rows[:, None] >= columns[None, :], scores, -float("inf"))
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fade = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
        values = tl.load(v + head + columns[:, None] * D)
        sums = tl.dot(weights.to(values.dtype), values, sums * fade[:, None])
        total, top = total * fade + tl.sum(weights, 1), higher
    tl.store(out + head + rows[:, None] * D, sums / total[:, None])
