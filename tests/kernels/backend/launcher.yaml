cases:
  - name: mix
    source: launcher.cu
    backend: embedded
    passes: {specialize: on, scalarize-local: on}
    grid: 2
    block: 64
    globals:
      - {name: order, frozen: true}
      - {name: limits, fields: [{name: first, type: u32, value: 1}, {name: bias, type: u32, value: 9}]}
    args:
      - {name: out, type: u32, count: 128, output: true}
      - {name: in, type: u32, count: 128, fill: iota}
      - {name: n, type: i32, value: 7}
      - {name: step, fields: [{name: spare, type: i16, value: 0}, {name: size, type: i16, value: -3}]}
