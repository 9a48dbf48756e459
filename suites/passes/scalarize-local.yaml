# Loops are unrolled and tables folded, so that local arrays become registers.
suite: scalarize-local
defaults:
  source: scalarize_local.cu
cases:
  - name: nearest_eight
    sizes: {n: {gpu: 524288, sim: 128}, count: {gpu: 128, sim: 24}}
    grid: n // 128
    block: 128
    args:
      - {name: out, type: i32, count: 8 * n, output: true}
      - {name: queries, type: f64, count: n, fill: "uniform(-1, 1)"}
      - {name: sites, type: f64, count: count, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}
      - {name: count, type: i32, value: count}

  - name: byte_rounds
    sizes: {width: {gpu: 1024, sim: 32}, height: {gpu: 1024, sim: 8}, rounds: {gpu: 64, sim: 3}}
    grid: [width // 16, height // 8]
    block: [16, 8]
    globals: [{name: shuffle, frozen: true}]
    args:
      - {name: out, type: u32, count: 4 * width * height, output: true}
      - {name: in, type: u32, count: 4 * width * height, fill: random_bits}
      - {name: width, type: i32, value: width}
      - {name: rounds, type: i32, value: rounds}
