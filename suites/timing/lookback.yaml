suite: lookback
cases:
  - name: lookback
    source: lookback.cu
    backend: [vendor]
    sizes: {n: {gpu: 33554432, sim: 32768}}
    params: {BLOCK: [256, 128, 1024], ITEMS: [2, 1, 4], TICKET: [1, 0]}
    grid: n / (BLOCK * ITEMS * 4)
    block: BLOCK
    args:
      - {name: out, type: i32, count: n, output: true}
      - {name: in, type: i32, count: n, fill: "randint(0, 9)"}
      - {name: states, type: u64, count: n / 512}
      - {name: ticket, type: u32, count: 1}
