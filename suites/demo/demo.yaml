# What `make demo` runs: a small tuning space, and two kernels that the embedded backend improves.
suite: demo
cases:
  - name: transpose
    source: transpose.cu
    backend: vendor
    sizes: {n: {gpu: 4096, sim: 128}}
    params:
      TILE: [16, 32]
      PAD: [0, 1]
    grid: [n // TILE, n // TILE]
    block: [TILE, 8]
    args:
      - {name: out, type: f32, count: n * n, output: true}
      - {name: in, type: f32, count: n * n, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}
    reference: {entry: transpose_plain, grid: "cdiv(n * n, 256)", block: 256}

  - name: histogram
    source: ../seeds/dyn_hist16.cu
    entry: dyn_hist16
    sizes: {columns: {gpu: 1048576, sim: 200}, rows: {gpu: 64, sim: 30}}
    grid: cdiv(columns, 128)
    block: 128
    args:
      - {name: out, type: u32, count: 2 * columns, output: true, expect: {sim: ../seeds/data/dyn_hist16.out.npy}}
      - {name: samples, type: u32, count: rows * columns, fill: random_bits, file: {sim: ../seeds/data/dyn_hist16.samples.npy}}
      - {name: columns, type: i32, value: columns}
      - {name: rows, type: i32, value: rows}

  - name: filter_cascade
    source: ../seeds/overlay_cascade.cu
    entry: overlay_cascade
    sizes: {segments: {gpu: 16384, sim: 3}}
    grid: segments
    block: 128
    args:
      - {name: out, type: f32, count: 2048 * segments, output: true, expect: {sim: ../seeds/data/overlay_cascade.out.npy}}
      - {name: in, type: f32, count: 2048 * segments, fill: "uniform(-1, 1)", file: {sim: ../seeds/data/overlay_cascade.in.npy}}
