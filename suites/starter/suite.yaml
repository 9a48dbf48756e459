# A starter suite. Run it with `kfarm run suite.yaml`, then put your own kernel in its place.
suite: starter
cases:
  - name: saxpy                       # also the kernel's name, unless `entry` gives another
    source: saxpy.cu                  # .cu or .ptx, relative to this file
    sizes:                            # numbers for the expressions below
      n: {gpu: 50000000, sim: 10000}  # the simulator gets a smaller one
    params:                           # each becomes -DNAME=value; a list is an axis of variants
      ITEMS: [1, 4]
    vars:                             # axes that the compiler never sees
      threads: [128, 256]
    grid: "cdiv(n, threads * ITEMS)"
    block: threads
    args:                             # in the kernel's order: a count makes a buffer, a value a scalar
      - {name: y, type: f32, count: n, fill: "uniform(-1, 1)", output: true}
      - {name: x, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: a, type: f32, value: 2.5}
      - {name: n, type: i32, value: n}
    # What is right. Without a reference or an `expect` file, variants are compared with the first one.
    reference: {entry: saxpy_plain, grid: "cdiv(n, 256)", block: 256}
    # tolerance: {rtol: 1e-5, atol: 1e-6}                 # the default is bit for bit
    # flags: [--use_fast_math, ["", --maxrregcount=32]]   # as for nvcc; an inner list is an axis
    # limits: {registers: 32, spill_bytes: 0}
