# Good variants (MISCHIEF 0, and 7 and up) with wrong, faulting and endless ones between them.
cases:
  - name: mischief
    source: mischief.cu
    backend: vendor
    sizes: {n: 1000}
    params:
      MISCHIEF: [0, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11, 6, 12]
    grid: "cdiv(n, 128)"
    block: 128
    args:
      - {name: out, type: i32, count: n, output: true}
      - {name: in, type: i32, count: n, fill: iota}
      - {name: n, type: i32, value: n}
