"""Two Triton kernels, written as for any Triton program."""

# mypy: ignore-errors
import triton
import triton.language as tl


@triton.jit
def softmax(y, x, columns, step, BLOCK: tl.constexpr):
    start = tl.program_id(0) * columns * step
    column = tl.arange(0, BLOCK)
    row = tl.load(x + start + column * step, mask=column < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + start + column * step, powers / tl.sum(powers, 0), mask=column < columns)


@triton.jit
def row_sums(sums, x, columns, BLOCK: tl.constexpr):
    total = tl.zeros((BLOCK,), tl.int32)
    for first in range(0, columns, BLOCK):
        column = first + tl.arange(0, BLOCK)
        total += tl.load(x + tl.program_id(0) * columns + column, mask=column < columns, other=0)
    tl.store(sums + tl.program_id(0), tl.sum(total, 0))
