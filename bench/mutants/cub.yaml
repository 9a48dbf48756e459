# What bench/backend_campaign.py mutates of CUB.
suite: cub
defaults:
  source: cub.cu
  front_end: nvcc
  grid: 2
  block: 64
  args:
    - {name: out, type: u32, count: 500, output: true}
    - {name: in, type: u32, count: 500, fill: random_bits}
    - {name: n, type: i32, value: 500}
cases:
  - name: radix_sort
  - name: merge_sort
  - name: raking_scan
  - name: exchange
  - name: heads
  - name: histogram
  - &floats
    name: warp_scans
    args:
      - {name: out, type: f32, count: 500, output: true}
      - {name: in, type: f32, count: 500, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: 500}
  - {<<: *floats, name: reduce}
