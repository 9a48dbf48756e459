suite: launches
defaults:
  source: launches.cu
  sizes: {n: 171}
  grid: 3
  block: 64
  passes: {coarsen: [x4m2, w2, bx2, m2]}
  args:
    - {name: out, type: i32, count: n, output: true}
    - {name: in, type: i32, count: n, fill: "randint(0, 1000)"}
    - {name: n, type: i32, value: n}
cases:
  - {name: early_exit}
  - {name: partial_block, block: 50}
  - name: aliased
    args:
      - {name: out, type: i32, count: n, fill: iota, output: true}
      - {name: in, same_as: out}
      - {name: n, type: i32, value: n}
  - {name: atomics}
  - {name: extremes}
  - {name: volatile_tree}
  - {name: tallies, passes: {coarsen: [x4, w2, bx2, m2]}}
  - {name: private_array}
  - {name: shuffles}
  - {name: last_warp}
  - {name: uneven_blocks}
  - {name: warp_synchronous}
  - {name: warp_synchronous_global}
  - {name: first_warp_of_rows, block: [16, 4]}
  - {name: swaps}
  - {name: literal_divisors}
  - {name: grid_wait}
  - {name: columns_int, sizes: {n: 56 * 64}, grid: 56, passes: {coarsen: x4m2}}
  - {name: columns_unsigned, sizes: {n: 56 * 64}, grid: 56, passes: {coarsen: x4m2}}
  - {name: columns_size_t, sizes: {n: 56 * 64}, grid: 56, passes: {coarsen: x4m2}}
