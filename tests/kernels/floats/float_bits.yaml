# Kernels whose last bits hang on what ptxas fuses or folds. They are compared bit for bit.
suite: float-bits
defaults:
  source: float_bits.cu
  grid: 2
  block: 64
  args:
    - {name: out, type: f32, count: 128, output: true}
    - {name: in, type: f32, count: 8192, fill: "uniform(-2, 2)"}
    - {name: n, type: i32, value: 5}
cases:
  - name: carried_product
  - {name: never_fused, entry: carried_product, flags: [--fmad=false]}
  - {name: folded_exp, flags: [--use_fast_math]}
