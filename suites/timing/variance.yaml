suite: variance
cases:
  - name: variance
    source: variance.cu
    backend: [vendor]
    sizes:
      rows: {gpu: 32768, sim: 128}
      columns: 1024
    params:
      BLOCK: [128, 512]
      LANES: [32, 4, 16, 128, 512]
      WIDTH: [4, 1, 2]
      TWICE: [0, 1]
    constraints: [LANES <= BLOCK]
    grid: rows * LANES / BLOCK
    block: BLOCK
    tolerance: {rtol: 1e-3}
    args:
      - {name: out, type: f32, count: 2 * rows, output: true}
      - {name: in, type: f32, count: rows * columns, fill: "uniform(0, 1)"}
      - {name: columns, type: i32, value: columns}
