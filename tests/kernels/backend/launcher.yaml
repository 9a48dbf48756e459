cases:
  - name: mix
    source: launcher.cu
    backend: embedded
    passes: {specialize: on, scalarize-local: on}
    grid: 2
    block: 64
    globals: [{name: order, frozen: true}]
    args:
      - {name: out, type: u32, count: 128, output: true}
      - {name: in, type: u32, count: 128, fill: iota}
      - {name: n, type: i32, value: 7}
