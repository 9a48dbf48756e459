# Shared arrays whose lifetimes cannot meet share storage.
suite: overlay-shared
defaults:
  source: overlay_shared.cu
cases:
  - name: tile_pipeline
    sizes: {width: {gpu: 8192, sim: 128}, height: {gpu: 8192, sim: 128}}
    grid: [width // 128, height // 64]
    block: [32, 4]
    args:
      - {name: out, type: f64, count: width * height // 64, output: true}
      - {name: image, type: u8, count: width * height, fill: random_bits}
      - {name: width, type: i32, value: width}

  - name: two_walks
    sizes: {n: {gpu: 524288, sim: 128}, steps: {gpu: 256, sim: 8}}
    grid: n // 64
    block: 64
    args:
      - {name: out, type: u32, count: n, output: true}
      - {name: source, type: u32, count: 8192, fill: random_bits}
      - {name: steps, type: i32, value: steps}
