suite: histogram
cases:
  - name: histogram
    source: histogram.cu
    backend: [vendor]
    sizes:
      n: {gpu: 33554432, sim: 4096}
    params:
      BLOCK: [256, 64, 1024]
      ITEMS: [16, 1, 4, 64, 512]
      COPIES: [1, 8]
      UNROLL: [1, 4]
    constraints: [ITEMS >= UNROLL]
    grid: cdiv(n, BLOCK * ITEMS)
    block: BLOCK
    args:
      - {name: bins, type: u32, count: 256, output: true}
      - {name: in, type: u32, count: n, fill: random_bits}
      - {name: n, type: i32, value: n}
