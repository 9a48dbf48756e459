# Constants stay in the constant bank, and the schedule keeps pressure low.
suite: sink-constants
defaults:
  source: sink_constants.cu
cases:
  - name: chebyshev_map
    sizes: {width: {gpu: 1024, sim: 32}, height: {gpu: 1024, sim: 8}, rounds: {gpu: 16, sim: 2}}
    grid: [width // 32, height // 8]
    block: [32, 8]
    args:
      - {name: out, type: f64, count: width * height, output: true}
      - {name: in, type: f64, count: 3 * width * height, fill: "uniform(-0.8, 0.8)"}
      - {name: width, type: i32, value: width}
      - {name: pixels, type: i32, value: width * height}
      - {name: rounds, type: i32, value: rounds}

  - name: fixed_point
    sizes: {n: {gpu: 1048576, sim: 256}, limit: {gpu: 32, sim: 4}}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: f64, count: n, output: true}
      - {name: in, type: f32, count: 2 * n, fill: "uniform(-0.5, 0.5)"}
      - {name: n, type: i32, value: n}
      - {name: limit, type: i32, value: limit}
