"""Triton's products and attention as cases of a suite. They are compiled to PTX here, which needs no GPU."""
# mypy: allow-untyped-decorators

from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

Case = dict[str, Any]
SIDE, HEAD = 256, 64
TYPES = {"f16": "fp16", "bf16": "bf16", "f32": "fp32", "e4m3": "fp8e4nv", "i8": "i8", "i32": "i32"}


@triton.jit
def matmul(c: tl.tensor, a: tl.tensor, b: tl.tensor, n: tl.tensor, BM: tl.constexpr, BN: tl.constexpr) -> None:
    rows, columns = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    sums = tl.zeros((BM, BN), c.dtype.element_ty)
    for first in range(0, n, 64):
        k = first + tl.arange(0, 64)
        left, right = tl.load(a + rows[:, None] * n + k[None, :]), tl.load(b + columns[None, :] * n + k[:, None])
        sums = tl.dot(left, right, sums, out_dtype=sums.dtype)
    tl.store(c + rows[:, None] * n + columns[None, :], sums)


@triton.jit
def matmul_by_maps(c: tl.tensor, a: tl.tensor, b: tl.tensor, n: tl.tensor, SPECIALISE: tl.constexpr) -> None:
    left = tl.make_tensor_descriptor(a, [n, n], [n, 1], [128, 64])
    right = tl.make_tensor_descriptor(b, [n, n], [n, 1], [128, 64])
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [128, 128])
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 128
    sums = tl.zeros((128, 128), tl.float32)
    for k in tl.range(0, n, 64, warp_specialize=SPECIALISE):
        sums = tl.dot(left.load([row, k]), right.load([column, k]).T, sums)
    out.store([row, column], sums)


@triton.jit
def power_of_two(x: tl.tensor, EXACT: tl.constexpr) -> tl.tensor:
    """The simulator does not give the bits of ex2.approx. The EXACT form has only instructions that IEEE defines."""
    if not EXACT:
        return tl.exp2(x)
    x = tl.maximum(x, -100.0)
    whole = tl.floor(x)
    scale = ((whole.to(tl.int32) + 127) << 23).to(tl.float32, bitcast=True)
    return scale * tl.fma(tl.fma(tl.fma(0.0782, x - whole, 0.2262), x - whole, 0.6956), x - whole, 1.0)


@triton.jit
def attention(
    out: tl.tensor, q: tl.tensor, k: tl.tensor, v: tl.tensor, n: tl.tensor, CAUSAL: tl.constexpr, EXACT: tl.constexpr
) -> None:
    rows, head = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 64)
    queries = tl.load(q + rows[:, None] * 64 + head[None, :])
    most, total = tl.full((128,), -1e30, tl.float32), tl.zeros((128,), tl.float32)
    sums = tl.zeros((128, 64), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * 128 if CAUSAL else n, 64):
        columns = first + tl.arange(0, 64)
        scores = tl.dot(queries, tl.load(k + columns[None, :] * 64 + head[:, None])) * 0.18033688
        if CAUSAL:
            scores = tl.where(rows[:, None] >= columns[None, :], scores, -1e30)
        new_most = tl.maximum(most, tl.max(scores, 1))
        weights, fading = power_of_two(scores - new_most[:, None], EXACT), power_of_two(most - new_most, EXACT)
        most, total = new_most, total * fading + tl.sum(weights, 1)
        values = tl.load(v + columns[:, None] * 64 + head[None, :])
        sums = tl.dot(weights.to(tl.float16), values, sums * fading[:, None])
    result = tl.div_rn(sums, total[:, None]) if EXACT else sums / total[:, None]
    tl.store(out + rows[:, None] * 64 + head[None, :], result)


def make_case(
    folder: Path, name: str, kernel: Any, types: list[str], grid: list[int], constants: Case, **options: int
) -> Case:
    """The kernel takes buffers of these types, the first of them its output, and then the side."""
    names = kernel.arg_names
    signature = dict(zip(names, [*(f"*{TYPES[t]}" for t in types), "i32", *["constexpr"] * len(constants)]))
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(types) + 1)}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    built = triton.compile(source, target=GPUTarget("cuda", 90, 32), options=options)
    (folder / f"{name}.ptx").write_text(built.asm["ptx"])
    count = SIDE * (HEAD if kernel is attention else SIDE)
    args: list[Case] = [{"name": n, "type": t, "count": count} for n, t in zip(names, types)]
    args[0]["output"] = True
    for arg in args[1:]:
        arg["fill"] = "randint(-128, 128)" if arg["type"] == "i8" else "uniform(-2, 2)"
    scratch = max(built.metadata.global_scratch_size * grid[0] * grid[1], 1)
    args += [
        {"name": "n", "type": "i32", "value": SIDE},
        {"name": "scratch", "type": "u8", "count": scratch},
        {"name": "profile", "type": "u64", "value": 0},
    ]
    launch = {"grid": grid, "block": 32 * built.metadata.num_warps, "shared_bytes": built.metadata.shared}
    return {"name": name, "source": f"{name}.ptx", "entry": built.name, **launch, "args": args}


def make_cases(folder: Path) -> list[Case]:
    cases = []
    for kind, height, width in (
        ("f16", 128, 256),
        ("bf16", 64, 64),
        ("f32", 64, 64),
        ("e4m3", 128, 128),
        ("i8", 64, 128),
    ):
        types = ["i32" if kind == "i8" else "f32", kind, kind]
        grid, tile = [SIDE // height, SIDE // width], {"BM": height, "BN": width}
        cases.append(make_case(folder, f"matmul_{kind}", matmul, types, grid, tile, num_warps=height // 16))
    for name, specialise in (("matmul_by_maps", False), ("matmul_specialised", True)):
        constants = {"SPECIALISE": specialise}
        cases.append(make_case(folder, name, matmul_by_maps, ["f32", "f16", "f16"], [2, 2], constants, num_stages=2))
    for name, causal, exact, warps in (
        ("attention", 0, 1, 4),
        ("attention_causal", 1, 1, 8),
        ("attention_approx", 1, 0, 8),
    ):
        constants = {"CAUSAL": bool(causal), "EXACT": bool(exact)}
        cases.append(make_case(folder, name, attention, ["f32", *["f16"] * 3], [2, 1], constants, num_warps=warps))
    return cases
