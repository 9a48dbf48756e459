# The facts of one launch become constants.
suite: specialize
defaults:
  source: specialize.cu
  passes: {specialize: on}
cases:
  - name: channel_mix
    sizes: {width: {gpu: 4096, sim: 40}, height: {gpu: 2048, sim: 12}, channels: 8}
    grid: ["cdiv(width, 32)", "cdiv(height, 8)"]
    block: [32, 8]
    args:
      - {name: out, type: f32, count: width * height, output: true}
      - {name: image, type: u8, count: width * height * channels, fill: random_bits}
      - {name: weights, type: f32, count: channels, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}
      - {name: height, type: i32, value: height}
      - {name: channels, type: i32, value: channels}

  - name: pivot_rows
    sizes: {rows: {gpu: 2000000, sim: 200}, length: 6, period: 37}
    grid: cdiv(rows, 128)
    block: 128
    args:
      - {name: out, type: f64, count: rows * length, output: true}
      - {name: in, type: f64, count: rows * length, fill: "uniform(-1, 1)"}
      - {name: rows, type: u64, value: rows}
      - {name: length, type: u64, value: length}
      - {name: period, type: u64, value: period}
