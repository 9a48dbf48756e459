suite: reduce
cases:
  - name: reduce
    source: reduce.cu
    backend: [vendor]
    sizes:
      n: {gpu: 33554432, sim: 5000}
    params:
      BLOCK: [256, 64, 1024]
      ITEMS: [4, 1, 2, 16, 64]
      METHOD: [1, 0, 2, 3]
      ADJACENT: [0, 1]
    constraints: [ITEMS > 1 or ADJACENT == 0]
    grid: cdiv(n, BLOCK * ITEMS)
    block: BLOCK
    tolerance: {rtol: 1e-2}
    args:
      - {name: total, type: f32, count: 1, fill: zeros, output: true}
      - {name: in, type: f32, count: n, fill: "uniform(0, 1)"}
      - {name: n, type: i32, value: n}
