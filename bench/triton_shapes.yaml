# Twelve shapes of one product, for python_gpu.py.
suite: triton_shapes
cases:
  - name: product
    source: triton_kernels.py
    sizes: {m: [256, 768, 3072, 8192], n: [768, 2560, 5120], k: 1024}
    params: {BM: [64, 128, 256], BN: [64, 128, 256], BK: [32, 64, 128], num_warps: [4, 8], num_stages: [3, 4]}
    constraints: ["min(BM, BN) < 256"]
    grid: [n // BN, m // BM]
    tolerance: {rtol: 1e-4, stol: 1e-4}
    args:
      - {name: c, type: f32, count: m * n, output: true}
      - {name: a, type: f16, count: m * k, fill: "uniform(-1, 1)"}
      - {name: b, type: f16, count: n * k, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}
      - {name: k, type: i32, value: k}
