suite: bulk_gelu
cases:
  - name: bulk_gelu
    source: bulk_gelu.cu
    backend: [vendor]
    sizes:
      n: {gpu: 33554432, sim: 32768}
      width: {gpu: 132, sim: 1}
    params:
      BLOCK: [256, 64]
      TILE: [2048, 512, 8192]
      STAGES: [2, 1, 4]
      WAVES: [4, 1, 16]
    grid: width * WAVES
    block: BLOCK
    shared_bytes: 4 * TILE * STAGES
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: in, type: f32, count: n, fill: "uniform(-3, 3)"}
      - {name: tiles, type: i32, value: n / TILE}
