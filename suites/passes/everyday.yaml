# Twelve kernels as their users would write them, with no pass in mind.
suite: everyday
defaults:
  passes: {specialize: on}
cases:
  - name: sha256
    source: everyday/sha256.cu
    sizes: {n: {gpu: 524288, sim: 100}, length: 80}
    grid: cdiv(n, 256)
    block: 256
    args:
      - {name: digests, type: u8, count: 32 * n, output: true}
      - {name: messages, type: u8, count: n * length, fill: random_bits}
      - {name: length, type: u32, value: length}
      - {name: n, type: u32, value: n}

  - name: blake2b
    source: everyday/blake2b.cu
    sizes: {n: {gpu: 262144, sim: 100}, length: 200, digest_bytes: 32}
    grid: cdiv(n, 128)
    block: 128
    args:
      - {name: digests, type: u8, count: digest_bytes * n, output: true}
      - {name: messages, type: u8, count: n * length, fill: random_bits}
      - {name: length, type: u32, value: length}
      - {name: digest_bytes, type: u32, value: digest_bytes}
      - {name: n, type: u32, value: n}

  - name: layer_norm
    source: everyday/networks.cu
    sizes: {rows: {gpu: 32768, sim: 3}, width: 768}
    grid: rows
    block: 256
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: gain, type: f32, count: width, fill: "uniform(-1, 1)"}
      - {name: bias, type: f32, count: width, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}

  - name: softmax
    source: everyday/networks.cu
    sizes: {rows: {gpu: 49152, sim: 10}, width: 512}
    grid: cdiv(rows, 4)
    block: 128
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-4, 4)"}
      - {name: rows, type: i32, value: rows}
      - {name: width, type: i32, value: width}

  - name: embedding
    source: everyday/networks.cu
    sizes: {batch: {gpu: 32, sim: 2}, length: {gpu: 1024, sim: 5}, width: {gpu: 768, sim: 96}}
    grid: cdiv(batch * length * width, 256)
    block: 256
    args:
      - {name: out, type: f32, count: batch * length * width, output: true}
      - {name: tokens, type: i32, count: batch * length, fill: "randint(0, 8192)"}
      - {name: words, type: f32, count: 8192 * width, fill: "uniform(-1, 1)"}
      - {name: positions, type: f32, count: length * width, fill: "uniform(-1, 1)"}
      - {name: batch, type: i32, value: batch}
      - {name: length, type: i32, value: length}
      - {name: width, type: i32, value: width}

  - name: max_pool
    source: everyday/networks.cu
    sizes: {planes: {gpu: 2048, sim: 2}, height: {gpu: 112, sim: 13}, width: {gpu: 112, sim: 15}, window: 3, stride: 2, blocks: {gpu: 4224, sim: 1}}
    grid: blocks
    block: 256
    args:
      - {name: out, type: f32, count: planes * ((height - window) // stride + 1) * ((width - window) // stride + 1), output: true}
      - {name: in, type: f32, count: planes * height * width, fill: "uniform(-1, 1)"}
      - {name: planes, type: i32, value: planes}
      - {name: height, type: i32, value: height}
      - {name: width, type: i32, value: width}
      - {name: window, type: i32, value: window}
      - {name: stride, type: i32, value: stride}

  - name: molecular_force
    source: everyday/science.cu
    sizes: {atoms: {gpu: 300000, sim: 200}, per_atom: {gpu: 64, sim: 12}}
    grid: cdiv(atoms, 128)
    block: 128
    args:
      - {name: force, type: f64, count: 3 * atoms, output: true}
      - {name: position, type: f64, count: 3 * atoms, fill: "uniform(0, 4)"}
      - {name: neighbours, type: i32, count: atoms * per_atom, fill: "randint(1, 200)"}
      - {name: atoms, type: i32, value: atoms}
      - {name: per_atom, type: i32, value: per_atom}
      - {name: cutoff2, type: f64, value: 6.25}

  - name: kmeans_assign
    source: everyday/science.cu
    sizes: {n: {gpu: 1000000, sim: 300}, k: {gpu: 32, sim: 5}, dims: 16}
    grid: cdiv(n, 256)
    block: 256
    args:
      - {name: cluster, type: i32, count: n, output: true}
      - {name: points, type: f32, count: n * dims, fill: "uniform(-1, 1)"}
      - {name: centres, type: f32, count: k * dims, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}
      - {name: k, type: i32, value: k}
      - {name: dims, type: i32, value: dims}

  - name: matmul
    source: everyday/science.cu
    sizes: {m: {gpu: 1024, sim: 20}, n: {gpu: 1024, sim: 24}, k: {gpu: 1024, sim: 36}}
    grid: ["cdiv(n, 16)", "cdiv(m, 16)"]
    block: [16, 16]
    args:
      - {name: c, type: f32, count: m * n, output: true}
      - {name: a, type: f32, count: m * k, fill: "uniform(-1, 1)"}
      - {name: b, type: f32, count: k * n, fill: "uniform(-1, 1)"}
      - {name: m, type: i32, value: m}
      - {name: n, type: i32, value: n}
      - {name: k, type: i32, value: k}

  - name: heat_step
    source: everyday/science.cu
    sizes: {width: {gpu: 5000, sim: 50}, height: {gpu: 5000, sim: 20}}
    grid: ["cdiv(width, 32)", "cdiv(height, 8)"]
    block: [32, 8]
    args:
      - {name: next, type: f32, count: width * height, output: true}
      - {name: now, type: f32, count: width * height, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}
      - {name: height, type: i32, value: height}
      - {name: rate, type: f32, value: 0.2}

  - name: sparse_product
    source: everyday/science.cu
    sizes: {rows: {gpu: 1000000, sim: 300}, per_row: 27}
    grid: cdiv(rows, 256)
    block: 256
    args:
      - {name: y, type: f32, count: rows, output: true}
      - {name: values, type: f32, count: rows * per_row, fill: "uniform(-1, 1)"}
      - {name: columns, type: i32, count: rows * per_row, fill: "randint(0, 16384)"}
      - {name: x, type: f32, count: 16384, fill: "uniform(-1, 1)"}
      - {name: rows, type: i32, value: rows}
      - {name: per_row, type: i32, value: per_row}

  - name: black_scholes
    source: everyday/finance.cu
    sizes: {n: {gpu: 16000000, sim: 700}, blocks: {gpu: 4224, sim: 2}}
    grid: blocks
    block: 256
    args:
      - {name: call, type: f32, count: n, output: true}
      - {name: spot, type: f32, count: n, fill: "uniform(5, 30)"}
      - {name: strike, type: f32, count: n, fill: "uniform(1, 100)"}
      - {name: years, type: f32, count: n, fill: "uniform(0.25, 10)"}
      - {name: rate, type: f32, value: 0.02}
      - {name: volatility, type: f32, value: 0.3}
      - {name: n, type: i32, value: n}
