suite: matvec
cases:
  - name: matvec
    source: matvec.cu
    backend: [vendor]
    sizes:
      rows: {gpu: 32768, sim: 512}
      columns: {gpu: 2048, sim: 128}
    params:
      BLOCK: [128, 32, 512]
      TEAM: [8, 1, 2, 32]
      WIDTH: [1, 2, 4]
      UNROLL: [1, 4]
    grid: rows * TEAM // BLOCK
    block: BLOCK
    args:
      - {name: out, type: u32, count: rows, output: true}
      - {name: matrix, type: u32, count: rows * columns, fill: random_bits}
      - {name: vector, type: u32, count: columns, fill: random_bits}
      - {name: columns, type: i32, value: columns}
