"""Cases for Hopper's instructions, with the answers that NumPy gives. They suit a GPU as well as the simulator."""

import itertools
import shutil
from typing import NamedTuple

import numpy as np
from harness import ROOT

KERNELS = ROOT / "tests/sim/hopper"
SIZES = {"f16": 2, "bf16": 2, "tf32": 4, "e4m3": 1, "e5m2": 1, "s8": 1, "u8": 1, "b1": 1, "f32": 4, "s32": 4}
B_OFFSET, IMAGE_BYTES = 8192, 40960


def copy_kernels(folder):
    shutil.copytree(KERNELS, folder, dirs_exist_ok=True)


def saved(folder, name, array):
    np.save(folder / name, np.ascontiguousarray(array).ravel())
    return f"{name}.npy"


def scalars(**values):
    return [{"name": name, "type": "i32", "value": value} for name, value in values.items()]


def swizzled(offsets, span):
    return offsets ^ (offsets >> 7) % (span // 16) << 4 if span else offsets


def encode(values, kind):
    """The bytes of each value, in a last axis. Fractions that the type lacks are cut off."""
    half, single = values.astype(np.float16), values.astype(np.float32)
    bits = {
        "f16": half,
        "bf16": (single.view(np.uint32) >> 16).astype(np.uint16),
        "e5m2": (half.view(np.uint16) >> 8).astype(np.uint8),
        "e4m3": (np.signbit(half) << 7 | (abs(half) / np.float16(256)).view(np.uint16) >> 7).astype(np.uint8),
        "s8": values.astype(np.int8),
        "u8": values.astype(np.int64).astype(np.uint8),
        "b1": values.astype(np.int64).astype(np.uint8),
        "s32": values.astype(np.int32),
    }.get(kind, single)
    return np.ascontiguousarray(bits).view(np.uint8).reshape(*values.shape, -1)


class Product(NamedTuple):
    sums: str = "f32"
    a: str = "f16"
    b: str = "f16"
    n: int = 64
    swizzle: int = 128
    flips: tuple = (0, 0)
    signs: tuple = (1, 1)
    in_registers: bool = False
    keeps: int = 1
    selector: int | None = None  # of a sparse product


PRODUCTS = [
    *(Product(swizzle=s, flips=f, n=128) for s, f in itertools.product((0, 32, 64, 128), ((0, 0), (1, 1)))),
    *(Product(n=n) for n in (8, 40, 256)),
    Product(flips=(0, 1), signs=(-1, 1), in_registers=True),
    Product(flips=(1, 0), signs=(1, -1), keeps=0),
    Product("f16", n=24),
    Product("f32", "bf16", "bf16", 16, flips=(0, 1), swizzle=32),
    *(
        Product(*types, 16, 64, in_registers=r)
        for types in (("f32", "tf32", "tf32"), ("f32", "e4m3", "e5m2"), ("f16", "e5m2", "e4m3"), ("s32", "s8", "u8"))
        for r in (False, True)
    ),
    *(Product("s32", "b1", "b1", 16, 32, in_registers=r) for r in (False, True)),
    *(Product(swizzle=s, flips=(f, f), selector=f) for s, f in itertools.product((0, 32, 64, 128), (0, 1))),
    Product("f16", n=24, in_registers=True, selector=1),
    Product("f32", "bf16", "bf16", 16, signs=(-1, 1), selector=0),
    *(Product("f32", "tf32", "tf32", 16, in_registers=r, selector=int(r)) for r in (False, True)),
    *(
        Product(*types, 16, 64, in_registers=r, selector=0)
        for types in (("f32", "e4m3", "e5m2"), ("s32", "s8", "u8"))
        for r in (False, True)
    ),
]


def place_tile(image, start, matrix, kind, span, flipped):
    """Lays out a matrix of lines by depth as blocks of 8 rows of one span each. Gives its descriptor, less the base."""
    data = encode(matrix.T if flipped else matrix, kind)
    data, width = data.reshape(len(data), -1), span or 16
    row, byte = np.indices(data.shape)
    down, across = 8 * width, len(data) * width
    offsets = row // 8 * down + row % 8 * width + byte // width * across + byte % width
    image[swizzled(start + offsets, span)] = data
    leading, stride = (down, across) if flipped and not span else (across, down)
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | {0: 0, 128: 1, 64: 2, 32: 3}[span] << 62


def in_registers(matrix, kind, together):
    """As words by register and thread, where a thread has `together` neighbours of each of its two rows."""
    data = encode(matrix, kind).reshape(4, 2, 8, -1, 4, together * SIZES[kind])
    return np.ascontiguousarray(data.transpose(0, 2, 4, 3, 1, 5)).reshape(128, -1).view(np.uint32).T


def spread(rng, packed, p):
    """Puts each row of a sparse A at random places in one twice as long. Gives that, and each thread's metadata."""
    pairs = np.sort(rng.permuted(np.tile(np.arange(4), (64, 16 if SIZES[p.a] == 1 else 8, 1)), axis=2)[..., :2])
    if p.a == "tf32":
        pairs = pairs[..., :1] * 2 % 4 + (0, 1)
    places = (pairs + 4 * np.arange(pairs.shape[1])[:, None]).reshape(64, -1)
    whole = np.zeros((64, 2 * packed.shape[1]))
    np.put_along_axis(whole, places[:, ::2] // 2 if p.a == "tf32" else places, packed, 1)
    octets = (pairs.reshape(64, -1, 4) << np.arange(0, 8, 2)).sum(2).astype(np.uint8)
    if SIZES[p.a] == 1:
        words = octets.reshape(4, 2, 8, 2, 4).transpose(0, 2, 3, 1, 4)
    else:
        words = np.full((4, 8, 2, 2, 2, 2), 0x44, np.uint8)
        words[:, :, p.selector] = octets.reshape(4, 2, 8, 2, 2).transpose(0, 2, 3, 1, 4)
    return whole, np.ascontiguousarray(words).reshape(128, 4).view(np.uint32).T


def multiply(a, b, kind):
    if kind == "b1":
        a, b = (np.unpackbits(m.astype(np.uint8), axis=1).astype(int) for m in (a, b))
    return a @ b.T


def product_code(p, words, a, b):
    sums = ", ".join(f"%{i}" for i in range(words))
    first = "{" + ", ".join(f"%{words + i}" for i in range(2, 6)) + "}" if p.in_registers else f"%{words}"
    flips = p.flips[p.in_registers :] if SIZES[p.a] == 2 else ()
    sparsity = () if p.selector is None else (f"%{words + 6}", p.selector)
    rest = ", ".join(map(str, (*sparsity, p.keeps, *(p.signs if p.sums != "s32" else ()), *flips)))
    depth, ending = (256, ".and.popc") if p.a == "b1" else ((64 if sparsity else 32) // SIZES[p.a], "")
    form = f"{'sp.' * bool(sparsity)}sync.aligned.m64n{p.n}k{depth}.{p.sums}.{p.a}.{p.b}{ending}"
    outputs = ", ".join(f'"+r"(d[{i}])' for i in range(words))
    return f"""unsigned d[{words}];
        _Pragma("unroll") for (int i = 0; i < {words}; i++) d[i] = sums[128 * i + t];
        asm volatile("wgmma.fence.sync.aligned;"
            "wgmma.mma_async.{form} {{{sums}}}, {first}, %{words + 1}, {rest};"
            "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : {outputs}
            : "l"({a}ull + base), "l"({b}ull + base), "r"(a[t]), "r"(a[128 + t]), "r"(a[256 + t]), "r"(a[384 + t]),
              "r"(a[512 + t]) : "memory");
        _Pragma("unroll") for (int i = 0; i < {words}; i++) sums[128 * i + t] = d[i];"""


def product_cases(folder, exact=True):
    """One wgmma of each form. Unless `exact`, the numbers are not whole, and two devices are to be compared."""
    rng, cases, branches, tag = np.random.default_rng(1), [], "", "exact" if exact else "rounded"
    for which, p in enumerate(PRODUCTS):
        depth, image, name = 32 // SIZES[p.a], np.zeros(IMAGE_BYTES, np.uint8), f"{tag}{which}"
        shapes = (64, depth), (p.n, depth if p.selector is None else 2 * depth), (64, p.n)
        a, b, c = (rng.integers(-3, 4, s) if exact or p.sums == "s32" else rng.normal(0, 1, s) for s in shapes)
        b = abs(b) * 80 if p.b == "u8" else b
        descriptors = [
            place_tile(image, start, matrix, kind, p.swizzle, flipped)
            for start, matrix, kind, flipped in zip((0, B_OFFSET), (a, b), (p.a, p.b), p.flips)
        ]
        whole, metadata = (a, np.zeros((1, 128), np.uint32)) if p.selector is None else spread(rng, a, p)
        registers = np.concatenate([in_registers(a, p.a, 4 // SIZES[p.a]), metadata])
        product = np.prod(p.signs) * multiply(whole, b, p.a)
        start, want = (in_registers(m, p.sums, 2) for m in (c, product + p.keeps * c))
        branches += f"case {which}: {{ {product_code(p, len(start), *descriptors)} break; }}\n"
        check = {"expect": saved(folder, f"{name}.want", want)} if exact else {"output": True}
        args = [
            {"name": "sums", "type": "u32", "file": saved(folder, f"{name}.c", start), **check},
            {"name": "a", "type": "u32", "file": saved(folder, f"{name}.a", registers)},
            {"name": "image", "type": "u8", "file": saved(folder, f"{name}.image", image)},
            *scalars(which=which),
        ]
        cases.append({"name": name, "source": "products.cu", "entry": "any", "grid": 1, "block": 128, "args": args})
    (folder / "products.cu").write_text(
        f"""extern "C" __global__ void any(unsigned *sums, const unsigned *a, const uint4 *image, int which) {{
        __shared__ alignas(1024) uint4 tiles[{IMAGE_BYTES // 16}];
        unsigned t = threadIdx.x, base = (__cvta_generic_to_shared(tiles) & 0x3ffff) >> 4;
        for (int i = t; i < {IMAGE_BYTES // 16}; i += 128) tiles[i] = image[i];
        asm volatile("fence.proxy.async;" ::: "memory");
        __syncthreads();
        switch (which) {{ {branches} }} }}"""
    )
    return cases


def copy_case(folder, name, entry, image, buffers, *rest):
    """`buffers` has the source, and the target before and after, each with the keys of its argument."""
    (source, source_keys), (target, want, target_keys) = buffers
    files = {"file": saved(folder, f"{name}.to", target), "expect": saved(folder, name, want)}
    args = [
        {"name": "image", "type": "u8", "expect": saved(folder, f"{name}.image", image), "count": image.size},
        {"name": "from", "file": saved(folder, f"{name}.from", source), **source_keys},
        {"name": "to", **files, **target_keys},
        *rest,
    ]
    return {"name": name, "source": "copies.cu", "entry": entry, "grid": 1, "block": 1, "args": args}


def lay_out(rows, swizzle, pitch=0):
    """The bytes of shared memory, with these rows at least `pitch` apart."""
    data = np.ascontiguousarray(rows).view(np.uint8)
    data = data.reshape(-1, data.shape[-1])
    data = np.pad(data, ((0, 0), (0, max(pitch - data.shape[1], 0)))).ravel()
    image = np.zeros_like(data)
    image[swizzled(np.arange(data.size), swizzle)] = data
    return image


def box_case(folder, name, kind, row_bytes, swizzle, x, y, steps=(1, 1), adds=0, cut=0, fill="zero"):
    """A box of 8 rows by 2 planes, of a tensor whose rows end before their stride does.

    The target's rows are `cut` shorter than the source's. A store goes on to the next multiple of 16 bytes.
    """
    dtype = {"u8": np.uint8, "f16": np.float16, "f32": np.float32, "u64": np.uint64}[kind]
    each, step = np.dtype(dtype).itemsize, steps[1]
    pitch, wide, height, margin = 160 // each, row_bytes // each, 10, 128
    width, outside = pitch - 3, np.full(4, 0x7FF7 * (fill == "nan"), np.uint16).view(dtype)[0]
    source, target = np.random.default_rng(2).integers(1, 100, (2, 3, height, pitch)).astype(dtype)
    padded = np.pad(source[:, :, :width], ((0, 0), (margin, margin), (margin, margin)), constant_values=outside)
    box = padded[1:, margin + y : margin + y + 8 : step, margin + x : margin + x + wide]
    image, want = lay_out(box, swizzle, swizzle), target.copy()
    stored = -((cut - width) * each // 16) * 16 // each
    part = want[:, :, :stored][1:, max(y, 0) : max(y, 0) + 8 : step, max(x, 0) : max(x, 0) + wide]
    part[...] = box[:, : part.shape[1], : part.shape[2]] + adds * part
    tensor = {"dims": [width, height, 3], "strides": [160, 160 * height], "box": [wide, 8, 2], "swizzle": swizzle}
    tensor |= {"element_strides": [*steps, 1], "l2_promotion": swizzle // 64 * 128, "oob_fill": fill}
    narrower = {"type": kind, "tensor_map": {**tensor, "dims": [width - cut, height, 3]}}
    buffers = (source, {"type": kind, "tensor_map": tensor}), (target, want, narrower)
    rest = scalars(shown=image.size, bytes=box.nbytes, x=x, y=y, adds=adds)
    return copy_case(folder, name, "move_box", image, buffers, *rest)


def flushed(floats):
    return np.where(abs(floats) < np.finfo(np.float32).tiny, np.copysign(0, floats), floats).astype(np.float32)


def float_cases(folder):
    """A load rounds to TF32, with ties to even. Only ftz makes a sum flush."""
    bits = np.random.default_rng(3).integers(0, 1 << 32, (2, 2, 1, 64), np.uint32) & 0x80FFFFFF
    bits[..., ::4] = bits[..., ::4] & 0xFFFFE000 | 0x1000
    (source, target), cases = bits.view(np.float32), []
    for tf32, ftz in itertools.product((False, True), repeat=2):
        loaded = (bits[0] + 0xFFF + (bits[0] >> 13 & 1) & 0xFFFFE000).view(np.float32) if tf32 else source
        want = target.copy()
        want[1] = flushed(flushed(loaded[1]) + flushed(target[1])) if ftz else loaded[1] + target[1]
        keys = {"type": "f32", "tensor_map": {"dims": [64, 1, 2], "box": [64, 1, 1], "tf32": tf32, "ftz": ftz}}
        buffers, rest = ((source, keys), (target, want, keys)), scalars(shown=256, bytes=256, x=0, y=0, adds=1)
        cases.append(copy_case(folder, f"tf32_{tf32}_{ftz}", "move_box", lay_out(loaded[1], 0), buffers, *rest))
    buffers = (source[0], {"type": "f32"}), (target[0], source[0] + target[0], {"type": "f32"})
    return [*cases, copy_case(folder, "add_floats", "add_floats", lay_out(source[0], 0), buffers)]


def interleaved_case(folder, size, step):
    """The box has one group of channels, whatever it says, and leaves the tensor along its first axis."""
    source, target = np.random.default_rng(4).integers(1, 1000, (2, 4, 3, 10, size // 2)).astype(np.uint16)
    box, want = np.pad(source, ((0, 0), (0, 0), (0, 16), (0, 0)))[1:3, 2, 3:19:step], target.copy()
    want[1:3, 2, 3::step] = source[1:3, 2, 3::step]
    tensor = {"dims": [10, 3, 4], "box": [16, 2, 2], "interleave": size, "swizzle": 32, "element_strides": [step, 1, 1]}
    keys, rest = {"type": "u16", "tensor_map": tensor}, scalars(shown=box.nbytes, bytes=box.nbytes, x=3, y=2, adds=0)
    buffers = (source, keys), (target, want, keys)
    return copy_case(folder, f"interleaved{size}", "move_box", lay_out(box, 32), buffers, *rest)


def pixels_case(folder, name="pixels", x=1, y=1):
    """40 pixels, of padded images that a window strides over, go to a tensor of 4 lines of 10."""
    source = np.random.default_rng(5).integers(1, 1000, (4, 7, 9, 32)).astype(np.uint16)
    windows = np.pad(source, ((0, 0), (2, 2), (1, 2), (0, 0)))[:, 1:11:3, 2:10:2, 8:24]
    run = windows.reshape(-1, 16)[16 + 4 + 1 :][:40]
    tensor = {"dims": [32, 9, 7, 4], "box": [16, 40], "element_strides": [1, 2, 3, 1], "swizzle": 32}
    lines = {"dims": [16, 10, 4], "box": [16, 40], "swizzle": 32, "lower_corner": [0], "upper_corner": [0]}
    buffers = (
        (source, {"type": "u16", "tensor_map": {**tensor, "lower_corner": [-1, -2], "upper_corner": [-2, 1]}}),
        (np.zeros_like(run), run, {"type": "u16", "tensor_map": lines}),
    )
    return copy_case(folder, name, "move_pixels", lay_out(run, 32), buffers, *scalars(bytes=run.nbytes, x=x, y=y))


def copy_cases(folder):
    t = np.arange(32)
    out = {"name": "out", "type": "u32", "count": 96}
    out["expect"] = saved(folder, "ring", np.concatenate([4 * t + 600, 8 * t + 4, 4 * t + 20]).astype(np.uint32))
    halves = {"name": "x", "type": "u16", "file": saved(folder, "halves", np.uint16([0x7FF7, 0x3C00, 0x7FF8, 0xFFF7]))}
    halves["expect"] = saved(folder, "halves.want", np.uint16([0, 0x4200, 0x7FFF, 0]))
    return [
        box_case(folder, "inside", "u8", 48, 0, 16, 1),
        box_case(folder, "before", "f16", 32, 32, -8, -3),
        box_case(folder, "beyond", "f32", 64, 64, 28, 6),
        box_case(folder, "every_other_row", "u64", 128, 128, 2, 1, steps=(1, 2)),
        box_case(folder, "ragged", "f32", 64, 64, 20, 1, cut=7),
        box_case(folder, "ragged_added", "f32", 64, 64, 20, 1, adds=1, cut=7),
        box_case(folder, "narrow", "f16", 48, 128, 8, 1),
        box_case(folder, "first_step", "f16", 64, 0, 8, 1, steps=(2, 1)),
        box_case(folder, "nan_fill", "f32", 64, 64, -4, 6, fill="nan"),
        *float_cases(folder),
        interleaved_case(folder, 16, 2),
        interleaved_case(folder, 32, 1),
        pixels_case(folder),
        {"name": "skip_fill", "source": "copies.cu", "grid": 1, "block": 2, "args": [halves]},
        box_case(folder, "added", "f32", 128, 128, 4, 4, adds=1),
        box_case(folder, "added_halves", "f16", 64, 0, 0, 0, adds=1),
        {"name": "ring", "source": "copies.cu", "entry": "ring", "grid": [2, 2], "block": 32, "args": [out]},
    ]


def pipeline_case(folder, bug=0):
    a, b = (np.random.default_rng(rows).integers(-2, 3, (rows, 256)).astype(np.float16) for rows in (128, 64))
    fields = [
        *scalars(steps=4),
        *(
            {
                "name": name,
                "type": "f16",
                "file": saved(folder, f"pipeline.{name}", matrix),
                "tensor_map": {"dims": [256, len(matrix)], "box": [64, len(matrix) // 2], "swizzle": 128},
            }
            for name, matrix in (("a", a), ("b", b))
        ),
        {
            "name": "c",
            "type": "f32",
            "expect": saved(folder, "pipeline.c", a.astype(np.float32) @ b.T),
            "tensor_map": {"dims": [64, 128], "box": [64, 32]},
        },
    ]
    neighbours = {"name": "neighbours", "type": "i32", "count": 258, "expect": "formula(i == 0)"}
    args = [{"name": "maps", "fields": fields}, neighbours, *scalars(bug=bug)]
    launch = {"grid": 2, "cluster": 2, "block": 160, "args": args}
    return {"name": f"pipeline{bug}", "source": "pipeline.cu", "entry": "pipeline", **launch}
