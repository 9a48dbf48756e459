# Valid kernels that tempt the backend into a wrong answer or a failed launch. One size for both targets; bit for bit.
defaults:
  grid: 1
  block: 64
  args:
    - &out {name: out, type: u32, count: 1024, output: true}
    - &in {name: in, type: u32, count: 4096, fill: random_bits}
cases:
  - name: partial_warp_spills
    source: partial_warp_spills.cu
    block: 100
    args: [*out, *in, {name: rounds, type: i32, value: 3}]
  - {name: staggered_warps, source: staggered_warps.cu, grid: 4}
  - {name: staggered_by_callee, source: staggered_warps.cu, grid: 4}
  - {name: split_syncwarp, source: split_syncwarp.cu, block: 32}
  - &polling
    name: own_grid_barrier
    source: resident_grid.cu
    grid: 8 * sm_count
    block: 128
    args: [*out, *in, {name: n, type: i32, value: 5}, {name: patience, type: i32, value: 20000}]
  - {<<: *polling, name: poll_in_callee}
  - &cooperative
    name: grid_sync_in_callee
    source: resident_grid.cu
    cooperative: true
    grid: 8 * sm_count
    block: 128
    args: [*out, *in, {name: n, type: i32, value: 5}]
  - {<<: *cooperative, name: only_launched_so}
  - {name: table_crash, source: tables.cu}
  - {name: mutable_table, source: tables.cu, globals: [{name: order, type: i32, count: 8, fill: "constant(2)"}]}
  - {name: const_table, source: tables.cu, globals: [{name: fixed, type: i32, count: 8, fill: iota}]}
  - {name: table_behind_pointer, source: tables.cu, globals: [{name: route, frozen: true}]}
  - {name: below_array, source: below_array.ptx, block: 32, args: [*out]}
  - &votes
    name: even_votes
    source: votes.cu
    entry: votes
    passes: {batch-loads: 16, specialize: shape}
    args: [*out, *in, {name: last, type: i32, value: 2047}]
  - {<<: *votes, name: uneven_votes, entry: uneven_votes}
  - {name: load_first, source: load_first.ptx, block: 1, passes: {batch-loads: 16, specialize: shape}}
  - name: pointer_table
    source: exported.cu
    passes: {specialize: on}
    args:
      - {name: total, type: u32, count: 64, fill: iota, output: true}
      - name: rows
        count: 1
        fields: [{name: a, type: u32, count: 64, pointer: true}, {name: b, type: u32, count: 64, pointer: true}]
      - {name: n, type: i32, value: 4}
  - name: twice
    source: ../statement/pragma.cu
    entry: churn
    params: {BLOCKS: 8, SHARED: 1, LIVE: 40, DIVIDE: 0}
    block: 256
    args:
      - {name: x, type: f32, count: 10240, fill: "uniform(0, 0.5)", output: true}
      - {name: rounds, type: i32, value: 3}
