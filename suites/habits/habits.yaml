# Common ways of writing that the backend restructures, each in several spellings, and two that it must leave alone.
suite: habits
defaults:
  passes: {specialize: [off, auto]}
cases:
  - name: softmax_tree
    source: rows.cu
    shared_bytes: 1024
    sizes: {rows: {gpu: 4096, sim: 2}, width: 8000}
    grid: rows
    block: 256
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}

  - name: fixed_stride
    source: rows.cu
    sizes: {rows: {gpu: 4096, sim: 2}, width: 8000}
    grid: rows
    block: 256
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}

  - name: guarded_halves
    source: rows.cu
    sizes: {rows: {gpu: 4096, sim: 2}, width: 10000}
    grid: rows
    block: 512
    args:
      - {name: data, type: f16, count: rows * width, fill: "uniform(-1, 1)", output: true}
      - {name: residual, type: f16, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}

  - name: warp_rows
    source: rows.cu
    sizes: {rows: {gpu: 32768, sim: 8}, width: 1024}
    grid: rows // 8
    block: 256
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: rows, type: i32, value: rows}
      - {name: width, type: i32, value: width}

  - name: rows_in_turn
    source: rows.cu
    sizes: {rows: {gpu: 4096, sim: 8}, width: 8000}
    grid: rows // 4
    block: 256
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: rows, type: i32, value: rows}
      - {name: width, type: i32, value: width}

  - name: row_bounds
    source: rows.cu
    sizes: {rows: {gpu: 4096, sim: 2}, width: 8000}
    grid: rows
    block: 256
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}

  - name: mirrored_rows
    source: rows.cu
    sizes: {rows: {gpu: 4096, sim: 2}, width: 2000}
    grid: rows
    block: 256
    args:
      - {name: out, type: f32, count: rows * width, output: true}
      - {name: in, type: f32, count: rows * width, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}

  - name: crc_table
    source: tables.cu
    sizes: {n: {gpu: 1048576, sim: 256}}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: u32, count: n, output: true}
      - {name: in, type: u32, count: n, fill: random_bits}

  - name: gamma_curve
    source: tables.cu
    sizes: {n: {gpu: 1048576, sim: 256}}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: in, type: i32, count: n, fill: "randint(0, 100)"}

  - name: two_tables
    source: tables.cu
    sizes: {n: {gpu: 1048576, sim: 256}}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: in, type: i32, count: n, fill: "randint(0, 128)"}

  - name: copied_particles
    source: tables.cu
    sizes: {n: {gpu: 1048576, sim: 256}}
    grid: n // 256
    block: 128
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: particles, type: f32, count: 48 * n, fill: "uniform(-1, 1)"}
      - {name: in, type: i32, count: n, fill: "randint(0, 100)"}
      - {name: n, type: i32, value: n}

  - name: copied_row
    source: tables.cu
    sizes: {n: {gpu: 1048576, sim: 256}}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: rows, type: f32, count: 48 * n, fill: "uniform(-1, 1)"}
      - {name: in, type: i32, count: n, fill: "randint(0, 100)"}

  - name: cleared_row
    source: tables.cu
    sizes: {n: {gpu: 1048576, sim: 256}}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: rows, type: f32, count: 48 * n, fill: "uniform(-1, 1)", output: true}
      - {name: in, type: i32, count: n, fill: "randint(0, 100)"}

  - name: hash_bytes
    source: contexts.cu
    sizes: {n: {gpu: 1048576, sim: 256}, length: 80}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: u32, count: n, output: true}
      - {name: in, type: u8, count: n * length, fill: random_bits}
      - {name: length, type: u32, value: length}

  - name: hash_parts
    source: contexts.cu
    sizes: {n: {gpu: 1048576, sim: 256}, length: 160}
    grid: n // 256
    block: 128
    args:
      - {name: out, type: u32, count: n, output: true}
      - {name: in, type: u8, count: n * length, fill: random_bits}
      - {name: length, type: u32, value: length}
      - {name: n, type: u32, value: n}

  - name: hash_keyed
    source: contexts.cu
    sizes: {n: {gpu: 1048576, sim: 256}, length: 128}
    grid: n // 256
    block: 256
    globals:
      - name: keyed
        fields:
          - {name: queue, type: u8, length: 64, fill: random_bits}
          - {name: queued, type: u32, value: 16}
          - {name: state, type: u32, length: 8, fill: random_bits}
          - {name: bits, type: u64, value: 512}
    args:
      - {name: out, type: u32, count: n, output: true}
      - name: messages
        fields:
          - {name: bytes, type: u8, count: n * length, fill: random_bits}
          - {name: length, type: u32, value: length}

  - name: clamped_blur
    source: neighbours.cu
    sizes: {width: {gpu: 4000, sim: 200}, height: {gpu: 3001, sim: 61}}
    grid: ["cdiv(width, 32)", "cdiv(height, 8)"]
    block: [32, 8]
    args:
      - {name: out, type: f32, count: width * height, output: true}
      - {name: in, type: f32, count: width * height, fill: "uniform(-1, 1)"}
      - {name: width, type: i32, value: width}
      - {name: height, type: i32, value: height}

  - name: padded_filter
    source: neighbours.cu
    sizes: {n: {gpu: 16000001, sim: 3001}, radius: 8}
    grid: cdiv(n, 256)
    block: 256
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: in, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: n, type: i32, value: n}
      - {name: radius, type: i32, value: radius}

  - name: line_scans
    source: neighbours.cu
    sizes: {n: {gpu: 1048576, sim: 256}}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: i32, count: n, output: true}
      - {name: in, type: i32, count: n, fill: "randint(-100, 100)"}

  - name: discounted
    source: neighbours.cu
    sizes: {n: {gpu: 1048576, sim: 256}, length: 250}
    grid: n // 256
    block: 256
    args:
      - {name: out, type: f32, count: n, output: true}
      - {name: in, type: f32, count: n, fill: "uniform(-1, 1)"}
      - {name: length, type: i32, value: length}

  - name: series_in_struct
    source: coefficients.cu
    sizes: {n: {gpu: 1048576, sim: 256}, steps: {gpu: 10, sim: 2}}
    grid: n // 256
    block: 256
    args:
      - {name: data, type: f64, count: n, fill: "uniform(-0.5, 0.5)", output: true}
      - {name: s, fields: [{name: c, type: f64, length: 88, fill: "uniform(-1, 1)"}]}
      - {name: steps, type: i32, value: steps}

  - name: series_in_table
    source: coefficients.cu
    sizes: {n: {gpu: 1048576, sim: 256}, steps: {gpu: 10, sim: 2}}
    grid: n // 256
    block: 256
    globals: [{name: series, frozen: true}]
    args:
      - {name: data, type: f64, count: n, fill: "uniform(-0.5, 0.5)", output: true}
      - {name: steps, type: i32, value: steps}
