# Triton kernels. They need `pip install triton`, and no GPU.
defaults:
  source: rows.py
  sizes: {rows: {gpu: 4096, sim: 4}, columns: 1000}
  grid: rows
cases:
  - name: softmax
    params: {num_warps: [2, 4, 8]}
    defines: {BLOCK: "2 ** ceil(log2(columns))"}
    tolerance: {rtol: 1e-5}
    args:
      - {name: y, type: f32, count: rows * columns, expect: "formula((1 + 2 * (i % 2)) / (2 * columns))"}
      - {name: x, type: f32, count: rows * columns, fill: "formula(i % 2 * 1.0986123)"}
      - {name: columns, type: i32, value: columns}
      - {name: step, type: i32, value: 1}
  - name: row_sums
    params: {BLOCK: [128, 512], num_warps: [1, 4]}
    args:
      - {name: sums, type: i32, count: rows, expect: "formula(i * columns)"}
      - {name: x, type: i32, count: rows * columns, fill: "formula(i // columns)"}
      - {name: columns, type: i32, value: columns}
