suite: nbody
cases:
  - name: nbody
    source: nbody.cu
    backend: [vendor]
    sizes:
      n: {gpu: 98304, sim: 4096}
      others: {gpu: 2048, sim: 512}
    params:
      BLOCK: [128, 32, 512]
      BODIES: [2, 1, 4, 8]
      UNROLL: [4, 1, 16]
      TILED: [1, 0]
    grid: n // (BLOCK * BODIES)
    block: BLOCK
    args:
      - {name: forces, type: f32, count: 4 * n, output: true}
      - {name: bodies, type: f32, count: 4 * n, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}
      - {name: others, type: i32, value: others}
