# Each variant must give the bits of the first.
suite: crowded
defaults:
  source: crowded.cu
  backend: [vendor, embedded]
  grid: 1
  block: 128
  shared_bytes: 16384
  args:
    - {name: c, type: f32, count: 4096, output: true}
    - {name: x, type: u32, count: 128 * 120, fill: "randint(0, 100000)", output: true}
    - {name: a, type: f16, count: 4096, fill: "uniform(-1, 1)"}
    - {name: b, type: f16, count: 4096, fill: "uniform(-1, 1)"}
    - {name: rounds, type: i32, value: 3}
cases:
  - {name: few_bins, passes: {specialize: on, sink-constants: on}}
  - {name: many_bins, passes: {scalarize-local: off, local-to-shared: on}}
  - {name: spilling, passes: {spill-to-shared: on}}
  - {name: trading, block: 256, passes: {specialize: on}}
  - {name: unbounded, block: 256, passes: {specialize: on}}
