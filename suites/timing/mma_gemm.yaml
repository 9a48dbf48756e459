suite: mma_gemm
cases:
  - name: mma_gemm
    source: mma_gemm.cu
    backend: [vendor]
    sizes:
      n: {gpu: 2048, sim: 128}
    params:
      BM: [128, 64]
      BN: [128, 64]
      WM: [2]
      WN: [2, 4]
      STAGES: [3, 2]
      PAD: [8, 0]
    grid: [n / BN, n / BM]
    block: 32 * WM * WN
    shared_bytes: STAGES * (BM + BN) * (32 + PAD) * 2
    args:
      - {name: c, type: f32, count: n * n, output: true}
      - {name: a, type: f16, count: n * n, fill: "uniform(-1, 1)"}
      - {name: b, type: f16, count: n * n, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}
