suite: softmax
cases:
  - name: softmax
    source: softmax.cu
    backend: [vendor]
    sizes:
      rows: {gpu: 12288, sim: 2}
    params:
      BLOCK: [256, 64, 128, 512, 1024]
      WIDTH: [4, 1, 2]
      CACHED: [1, 0]
      SHUFFLE: [1, 0]
    grid: rows
    block: BLOCK
    tolerance: {rtol: 1e-5}
    args:
      - {name: out, type: f32, count: rows * 4096, output: true}
      - {name: in, type: f32, count: rows * 4096, fill: "uniform(-1, 1)"}
