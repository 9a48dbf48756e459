# Hopper's kernels. recorded/ has the bits that an H100 gave for numbers that are not whole.
suite: hopper
defaults: {backend: [vendor, embedded], grid: 1, block: 128}
cases:
  - name: wgmma_gemm
    source: wgmma_gemm.cu
    params: {SERIAL: [0, 1]}
    args:
      - {name: c, type: f32, count: 4096, expect: recorded/wgmma_gemm.c.npy}
      - {name: a, type: f16, file: recorded/wgmma_gemm.a.npy}
      - {name: b, type: f16, file: recorded/wgmma_gemm.b.npy}
      - {name: n, type: i32, value: 64}
      - {name: one, type: f32, value: 1}
  - name: tma_gemm_recorded
    source: tma_gemm.cu
    entry: tma_gemm
    block: 160
    shared_bytes: 3 * 16384 + 1024
    args:
      - {name: c, type: f32, count: 4096, expect: recorded/wgmma_gemm.c.npy}
      - {name: a, type: f16, file: recorded/wgmma_gemm.a.npy, tensor_map: {dims: [64, 64], box: [64, 64], swizzle: 128}}
      - {name: b, type: f16, file: recorded/wgmma_gemm.b.npy, tensor_map: {dims: [64, 64], box: [64, 64], swizzle: 128}}
      - {name: n, type: i32, value: 64}
  - name: tma_gemm
    source: tma_gemm.cu
    sizes: {n: {gpu: 2048, sim: 256}}
    grid: [n / 64, n / 64]
    block: 160
    shared_bytes: 3 * 16384 + 1024
    args:
      - {name: c, type: f32, count: n * n, output: true}
      - {name: a, type: f16, fill: "randint(-2, 3)", tensor_map: &tiles {dims: [n, n], box: [64, 64], swizzle: 128}}
      - {name: b, type: f16, fill: "randint(-2, 3)", tensor_map: *tiles}
      - {name: n, type: i32, value: n}
      - {name: plain_a, same_as: a}
      - {name: plain_b, same_as: b}
    launches: [{args: [c, a, b, n]}]
    reference:
      source: wgmma_gemm.cu
      entry: plain_gemm
      grid: n * n / 256
      block: 256
      args: [c, plain_a, plain_b, n, {type: f32, value: 1}]
  - name: wgmma_fp8
    source: wgmma_fp8.cu
    args:
      - {name: c, type: f32, count: 4096, expect: recorded/wgmma_fp8.c.npy}
      - {name: a, type: e4m3, file: recorded/wgmma_fp8.a.npy}
      - {name: b, type: e4m3, file: recorded/wgmma_fp8.b.npy}
  - name: fp8_tile
    source: fp8.cu
    block: 32
    args:
      - {name: c, type: f32, count: 128, expect: recorded/fp8_tile.c.npy}
      - {name: a, type: e4m3, file: recorded/fp8_tile.a.npy}
      - {name: b, type: e4m3, file: recorded/fp8_tile.b.npy}
  - name: quantize
    source: fp8.cu
    args:
      - {name: q, type: e4m3, count: 128, expect: formula((i - 64) * 0.375)}
      - {name: x, type: f32, count: 128, fill: formula(i - 64)}
      - {name: scale, type: f32, value: 0.375}
  - &cluster
    name: cluster_fixed
    source: cluster.cu
    sizes: {blocks: {gpu: 1024, sim: 16}, together: 4}
    grid: blocks
    block: 256
    args:
      - {name: totals, type: i32, count: blocks, expect: together * 256}
      - {name: x, type: i32, count: blocks * 256, fill: constant(1)}
  - {<<: *cluster, name: cluster_at_launch, sizes: {blocks: 32}, vars: {together: [1, 4, 16]}, cluster: together}
  - name: dependent
    source: dependent.cu
    sizes: {blocks: {gpu: 1024, sim: 8}}
    grid: blocks
    block: 256
    args:
      - {name: z, type: i32, count: blocks * 256, expect: 7}
      - {name: y, type: i32, count: blocks * 256}
      - {name: x, type: i32, count: blocks * 256, fill: constant(3)}
    launches:
      - {entry: produce, args: [y, x]}
      - {entry: consume, args: [z, y], early: true}
  - name: increment
    source: library.cu
    grid: [3, 2]
    args:
      - name: map
        count: 1
        fields: [{name: x, type: i32, fill: iota, expect: formula(i + 1), tensor_map: {dims: [80, 50], box: [32, 32]}}]
  - name: spread_bins
    source: library.cu
    grid: 8
    cluster: 4
    shared_bytes: 512
    args: [{name: out, type: i32, count: 1024, expect: 8}]
  - name: narrow_tile
    source: library.cu
    block: 32
    args:
      - {name: sums, type: f32, count: 128, fill: constant(0.25), expect: 32 * 1.5 * -6 + 0.25}
      - {name: a, type: e4m3, count: 512, fill: constant(1.5)}
      - {name: b, type: e5m2, count: 256, fill: constant(-6)}
      - {name: form, type: i32, value: 0}
