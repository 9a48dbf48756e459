# Cold values live in shared memory rather than on the stack.
suite: spill-to-shared
defaults:
  source: spill_to_shared.cu
cases:
  - name: filter_bank
    sizes: {width: {gpu: 1024, sim: 32}, height: {gpu: 512, sim: 8}, frames: {gpu: 24, sim: 3}, samples: 2}
    grid: [width // 32, height // 4]
    block: [32, 4]
    args:
      - {name: out, type: f64, count: 12 * width * height, output: true}
      - {name: signal, type: f32, count: frames * samples * width * height, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}
      - {name: pixels, type: i32, value: width * height}
      - {name: frames, type: i32, value: frames}
      - {name: samples, type: i32, value: samples}

  - name: best_state
    sizes: {n: {gpu: 1048576, sim: 256}, trials: {gpu: 32, sim: 4}, rounds: 2}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: u32, count: 20 * n, output: true}
      - {name: seeds, type: u32, count: n, fill: random_bits}
      - {name: n, type: i32, value: n}
      - {name: trials, type: i32, value: trials}
      - {name: rounds, type: i32, value: rounds}
