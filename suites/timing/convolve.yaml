suite: convolve
cases:
  - name: convolve
    source: convolve.cu
    backend: [vendor]
    sizes:
      n: {gpu: 6144, sim: 128}
    params:
      BX: [32, 8, 16, 128]
      BY: [4, 1, 16]
      ROWS: [4, 1, 2, 8]
      SHARED: [1, 0]
    constraints: ["32 <= BX * BY <= 512"]
    grid: [n // BX, n // (BY * ROWS)]
    block: [BX, BY]
    args:
      - {name: out, type: f32, count: n * n, output: true}
      - {name: image, type: f32, count: (n + 8) * (n + 8), fill: "uniform(-1, 1)"}
      - {name: taps, type: f32, count: 49, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}
