# Twenty-four kernels as their users would write them, with no pass in mind. Eight are already well tuned; their sources say which.
# bench/backend_tuned.py tunes each one.
suite: ordinary
cases:
  - name: bias_gelu
    source: elementwise.cu
    sizes: {channels: {gpu: 3072, sim: 96}, n: {gpu: 8192 * channels, sim: 21 * channels}}
    grid: cdiv(n, 256)
    block: 256
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: in, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: bias, type: f32, count: channels, fill: "uniform(-1, 1)"}
      - {name: channels, type: i32, value: channels}
      - {name: n, type: i32, value: n}

  - name: swiglu
    source: elementwise.cu
    sizes: {n: {gpu: 2048 * 11008, sim: 3001}}
    grid: cdiv(n, 256)
    block: 256
    args:
      - {name: out, type: f16, count: n, output: true}
      - {name: gate, type: f16, count: n, fill: "uniform(-1, 1)"}
      - {name: up, type: f16, count: n, fill: "uniform(-1, 1)"}
      - {name: n, type: u64, value: n}

  - name: grey
    source: elementwise.cu
    sizes: {width: {gpu: 7680, sim: 72}, height: {gpu: 4320, sim: 35}}
    grid: ["cdiv(width, 16)", "cdiv(height, 16)"]
    block: [16, 16]
    args:
      - {name: out, type: u8, count: width * height, output: true}
      - {name: rgb, type: u8, count: 3 * width * height, fill: random_bits}
      - {name: width, type: i32, value: width}
      - {name: height, type: i32, value: height}

  - name: axpy4
    source: elementwise.cu
    sizes: {n: {gpu: 25000000, sim: 6000}, blocks: {gpu: 2112, sim: 3}}
    grid: blocks
    block: 256
    args:
      - {name: y, type: f32, count: n, fill: "uniform(-1, 1)", output: true}
      - {name: x, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: a, type: f32, value: 1.5}
      - {name: n4, type: i32, value: n // 4}

  - name: rms_norm
    source: rows.cu
    sizes: {rows: {gpu: 16384, sim: 5}, width: 1024}
    grid: rows
    block: 256
    shared_bytes: 1024
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: weight, type: f32, count: width, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}
      - {name: epsilon, type: f32, value: 1e-6}

  - name: batch_norm
    source: rows.cu
    sizes: {channels: {gpu: 128, sim: 5}, pixels: {gpu: 3136, sim: 196}, n: {gpu: 64 * channels * pixels, sim: 2 * channels * pixels}}
    grid: cdiv(n, 512)
    block: 512
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: in, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: mean, type: f32, count: channels, fill: "uniform(-1, 1)"}
      - {name: variance, type: f32, count: channels, fill: "uniform(0.5, 2)"}
      - {name: gamma, type: f32, count: channels, fill: "uniform(-1, 1)"}
      - {name: beta, type: f32, count: channels, fill: "uniform(-1, 1)"}
      - {name: channels, type: i32, value: channels}
      - {name: pixels, type: i32, value: pixels}
      - {name: n, type: i32, value: n}

  - name: layer_norm_warp
    source: rows.cu
    sizes: {rows: {gpu: 16384, sim: 10}}
    grid: cdiv(rows, 4)
    block: 128
    args:
      - {name: out, type: f32, count: rows * 1024, output: true}
      - {name: in, type: f32, count: rows * 1024, fill: "uniform(-1, 1)"}
      - {name: gamma, type: f32, count: 1024, fill: "uniform(-1, 1)"}
      - {name: rows, type: i32, value: rows}

  - name: softmax_block
    source: rows.cu
    sizes: {rows: {gpu: 16384, sim: 5}, width: 1000}
    grid: rows
    block: 256
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}

  - name: softmax_warp
    source: rows.cu
    sizes: {rows: {gpu: 49152, sim: 10}}
    grid: cdiv(rows, 4)
    block: [32, 4]
    args:
      - {name: out, type: f32, count: rows * 512, output: true}
      - {name: in, type: f32, count: rows * 512, fill: "uniform(-1, 1)"}
      - {name: rows, type: i32, value: rows}

  - name: adamw
    source: optimisers.cu
    sizes: {n: {gpu: 11689513, sim: 2501}}
    grid: cdiv(n, 512)
    block: 512
    args:
      - {name: weights, type: f32, count: n, fill: "uniform(-1, 1)", output: true}
      - {name: first, type: f32, count: n, fill: "uniform(-1, 1)", output: true}
      - {name: second, type: f32, count: n, fill: "uniform(0.5, 2)", output: true}
      - {name: gradients, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: rate, type: f32, value: 0.001}
      - {name: beta1, type: f32, value: 0.9}
      - {name: beta2, type: f32, value: 0.999}
      - {name: decay, type: f32, value: 0.01}
      - {name: step, type: i32, value: 100}
      - {name: n, type: i32, value: n}

  - name: momentum4
    source: optimisers.cu
    sizes: {n: {gpu: 11689512, sim: 4400}}
    grid: cdiv(n, 1024)
    block: 256
    args:
      - {name: weights, type: f32, count: n, fill: "uniform(-1, 1)", output: true}
      - {name: speeds, type: f32, count: n, fill: "uniform(-1, 1)", output: true}
      - {name: gradients, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: rate, type: f32, value: 0.1}
      - {name: keep, type: f32, value: 0.9}
      - {name: n4, type: i32, value: n // 4}

  - name: jacobi
    source: stencils.cu
    sizes: {width: {gpu: 4096, sim: 72}, height: {gpu: 4096, sim: 35}}
    grid: ["cdiv(width, 16)", "cdiv(height, 16)"]
    block: [16, 16]
    args:
      - {name: next, type: f32, count: width * height, output: true}
      - {name: now, type: f32, count: width * height, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}
      - {name: height, type: i32, value: height}

  - name: heat
    source: stencils.cu
    sizes: {n: {gpu: 256, sim: 20}}
    grid: ["cdiv(n, 32)", "cdiv(n, 4)", "cdiv(n, 2)"]
    block: [32, 4, 2]
    args:
      - {name: next, type: f32, count: n ** 3, output: true}
      - {name: now, type: f32, count: n ** 3, fill: "uniform(-1, 1)"}
      - {name: alpha, type: f32, value: 0.1}
      - {name: nx, type: i32, value: n}
      - {name: ny, type: i32, value: n}
      - {name: nz, type: i32, value: n}

  - name: sobel
    source: stencils.cu
    sizes: {width: {gpu: 7680, sim: 72}, height: {gpu: 4320, sim: 35}}
    grid: ["cdiv(width, 16)", "cdiv(height, 16)"]
    block: [16, 16]
    args:
      - {name: out, type: u8, count: width * height, output: true}
      - {name: in, type: u8, count: width * height, fill: "randint(0, 64)"}
      - {name: width, type: i32, value: width}
      - {name: height, type: i32, value: height}

  - name: laplace_march
    source: stencils.cu
    sizes: {n: {gpu: 256, sim: 32}}
    grid: [n // 32, n // 8, n // 16]
    block: [32, 8]
    args:
      - {name: out, type: f32, count: n ** 3, output: true}
      - {name: in, type: f32, count: (n + 2) ** 3, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}

  - name: matmul_tiled
    source: matrices.cu
    sizes: {m: {gpu: 1000, sim: 40}, n: {gpu: 1536, sim: 48}, k: {gpu: 768, sim: 24}}
    grid: ["cdiv(n, 16)", "cdiv(m, 16)"]
    block: [16, 16]
    args:
      - {name: c, type: f32, count: m * n, output: true}
      - {name: a, type: f32, count: m * k, fill: "uniform(-1, 1)"}
      - {name: b, type: f32, count: k * n, fill: "uniform(-1, 1)"}
      - {name: m, type: i32, value: m}
      - {name: n, type: i32, value: n}
      - {name: k, type: i32, value: k}

  - name: matmul_registers
    source: matrices.cu
    sizes: {n: {gpu: 2048, sim: 128}}
    grid: [n // 128, n // 128]
    block: 256
    args:
      - {name: c, type: f32, count: n * n, output: true}
      - {name: a, type: f32, count: n * n, fill: "uniform(-1, 1)"}
      - {name: b, type: f32, count: n * n, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}

  - name: channels_last
    source: matrices.cu
    sizes: {channels: {gpu: 96, sim: 12}, side: {gpu: 56, sim: 10}, n: {gpu: 64 * channels * side * side, sim: 2 * channels * side * side}}
    grid: cdiv(n, 256)
    block: 256
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: in, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: channels, type: i32, value: channels}
      - {name: height, type: i32, value: side}
      - {name: width, type: i32, value: side}
      - {name: n, type: i32, value: n}

  - name: transpose_tiled
    source: matrices.cu
    sizes: {n: {gpu: 4096, sim: 96}}
    grid: [n // 32, n // 32]
    block: [32, 8]
    args:
      - {name: out, type: f32, count: n * n, output: true}
      - {name: in, type: f32, count: n * n, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}

  - name: block_scan
    source: others.cu
    sizes: {n: {gpu: 20000000, sim: 1200}}
    grid: cdiv(n, 256)
    block: 256
    args:
      - {name: out, type: i32, count: n, output: true}
      - {name: totals, type: i32, count: "cdiv(n, 256)", output: true}
      - {name: in, type: i32, count: n, fill: "randint(0, 100)"}
      - {name: n, type: i32, value: n}

  - name: fnv_hash
    source: others.cu
    sizes: {n: {gpu: 4000000, sim: 700}, key_bytes: 24}
    grid: cdiv(n, 128)
    block: 128
    args:
      - {name: hashes, type: u32, count: n, output: true}
      - {name: keys, type: u8, count: n * key_bytes, fill: random_bits}
      - {name: key_bytes, type: i32, value: key_bytes}
      - {name: buckets, type: u32, value: 1000003}
      - {name: n, type: i32, value: n}

  - name: dropout4
    source: others.cu
    sizes: {n: {gpu: 25165824, sim: 4400}}
    grid: cdiv(n, 1024)
    block: 256
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: in, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: seed, type: u32, value: 12345}
      - {name: keep, type: f32, value: 0.9}
      - {name: n4, type: i32, value: n // 4}

  - name: resize_bilinear
    source: others.cu
    sizes: {width: {gpu: 7680, sim: 72}, height: {gpu: 4320, sim: 36}}
    grid: ["cdiv(width, 32)", "cdiv(height, 8)"]
    block: [32, 8]
    args:
      - {name: out, type: f32, count: width * height, output: true}
      - {name: in, type: f32, count: width * height // 4, fill: "uniform(-1, 1)"}
      - {name: in_width, type: i32, value: width // 2}
      - {name: in_height, type: i32, value: height // 2}
      - {name: width, type: i32, value: width}
      - {name: height, type: i32, value: height}

  - name: page_rank
    source: others.cu
    sizes: {nodes: {gpu: 1000000, sim: 900}}
    grid: cdiv(nodes, 256)
    block: 256
    args:
      - {name: next, type: f32, count: nodes, output: true}
      - {name: shares, type: f32, count: nodes, fill: "uniform(0.5, 2)"}
      - {name: starts, type: i32, count: nodes + 1, fill: "formula(12 * i + i * i % 11)"}
      - {name: sources, type: i32, count: 12 * nodes + 11, fill: "randint(0, nodes)"}
      - {name: damping, type: f32, value: 0.85}
      - {name: nodes, type: i32, value: nodes}
