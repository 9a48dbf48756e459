# A local array with an index from data moves to shared memory.
suite: local-to-shared
defaults:
  source: local_to_shared.cu
cases:
  - name: tree_count
    sizes: {n: {gpu: 1048576, sim: 128}, nodes: {gpu: 16384, sim: 256}}
    grid: n // 128
    block: 128
    args:
      - {name: out, type: i32, count: n, output: true}
      - {name: queries, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: splits, type: f32, count: nodes, fill: "uniform(-1, 1)"}
      - {name: nodes, type: i32, value: nodes}
      - {name: radius, type: f32, value: 0.25}

  - name: class_means
    sizes: {width: {gpu: 1024, sim: 32}, height: {gpu: 512, sim: 8}, frames: {gpu: 48, sim: 10}}
    grid: [width // 16, height // 8]
    block: [16, 8]
    args:
      - {name: out, type: f64, count: width * height, output: true}
      - {name: samples, type: u32, count: frames * width * height, fill: random_bits}
      - {name: width, type: i32, value: width}
      - {name: pixels, type: i32, value: width * height}
      - {name: frames, type: i32, value: frames}
