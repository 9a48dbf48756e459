# Shared memory that only its own thread uses becomes registers.
suite: forward-shared
defaults:
  source: forward_shared.cu
cases:
  - name: column_moments
    sizes: {width: {gpu: 2048, sim: 32}, height: {gpu: 512, sim: 16}, depth: {gpu: 64, sim: 5}}
    grid: [width // 32, height // 8]
    block: [32, 8]
    args:
      - {name: out, type: f64, count: width * height, output: true}
      - {name: in, type: f32, count: width * 8, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}
      - {name: depth, type: i32, value: depth}

  - name: orbit_trap
    sizes: {n: {gpu: 2097152, sim: 256}, limit: {gpu: 256, sim: 20}}
    grid: n // 128
    block: 128
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: seeds, type: f32, count: 2 * n, fill: "uniform(-0.6, 0.4)"}
      - {name: limit, type: i32, value: limit}
