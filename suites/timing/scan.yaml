suite: scan
cases:
  - name: scan
    source: scan.cu
    backend: [vendor]
    sizes:
      rows: {gpu: 2048, sim: 1}
    params:
      BLOCK: [256, 64, 128, 1024]
      ITEMS: [4, 1, 2, 8, 16]
      METHOD: [2, 0, 1]
      STAGED: [0, 1]
    constraints: [ITEMS > 1 or STAGED == 0, BLOCK * ITEMS <= 8192]
    grid: rows
    block: BLOCK
    args:
      - {name: out, type: i32, count: rows * 16384, output: true}
      - {name: in, type: i32, count: rows * 16384, fill: "randint(0, 100)"}
