# Params, the built-in flag space and both backends in one search: kfarm tune suites/tuning/reduce.yaml --budget 30
cases:
  - name: row_sums
    source: reduce.cu
    sizes: {rows: {gpu: 8192, sim: 4}, columns: {gpu: 8192, sim: 1000}}
    params:
      BLOCK: [32, 64, 128, 256, 512, 1024]
      ITEMS: [1, 2, 4, 8, 16]
      STRIPED: [0, 1]
    constraints: ["BLOCK * ITEMS <= 4096"]
    flags: auto
    grid: rows
    block: BLOCK
    args:
      - {name: sums, type: u32, count: rows, output: true}
      - {name: matrix, type: u32, count: rows * columns, fill: random_bits}
      - {name: columns, type: i32, value: columns}
