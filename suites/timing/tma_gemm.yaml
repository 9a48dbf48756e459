suite: tma_gemm
cases:
  - name: tma_gemm
    source: tma_gemm.cu
    backend: [vendor]
    sizes:
      n: {gpu: 4096, sim: 256}
    params:
      GROUPS: [2, 1]
      BN: [128, 64, 256]
      STAGES: [3, 2, 4]
      OVERLAP: [0, 1]
      CLUSTER: [1, 2]
    grid: [n / (64 * GROUPS), n / BN]
    block: GROUPS * 128 + 32
    cluster: [CLUSTER, 1, 1]
    shared_bytes: STAGES * (64 * GROUPS + BN) * 128 + 1024
    args:
      - {name: c, type: f16, count: n * n, output: true}
      - {name: a, type: f16, fill: "uniform(-1, 1)", tensor_map: {dims: [n, n], box: [64, 64 * GROUPS], swizzle: 128}}
      - {name: b, type: f16, fill: "uniform(-1, 1)", tensor_map: {dims: [n, n], box: [64, BN / CLUSTER], swizzle: 128}}
      - {name: n, type: i32, value: n}
