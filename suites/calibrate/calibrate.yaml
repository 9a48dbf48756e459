# Measures a GPU for the simulator's time model. Each case is named for the key of the device file that it gives:
#   kfarm run suites/calibrate/calibrate.yaml --on gpu
#   kfarm calibrate --sm-count 132 --l2-mb 50 -o my-gpu.yaml
suite: calibrate
defaults:
  source: calibrate.cu
  backend: [vendor]
  sizes: {words: 8192}
  grid: blocks
  block: threads
  args:
    - {name: out, type: u32, count: words}
    - {name: in, type: u32, count: words}
    - {name: rounds, type: i32, value: rounds}
cases:
  # Launches. `work` is how many of the named things one launch does; a `_ns` case times each of them in turn.
  - name: launch_ns
    entry: empty
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 1, sim: 1}, work: 1}
  - name: cycles_per_ns
    entry: count_cycles
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 2000000, sim: 1}, work: 2000000}
  - name: blocks_per_ns
    entry: empty
    sizes: {blocks: {gpu: 1048576, sim: 2}, threads: 32, rounds: {gpu: 1, sim: 1}, work: 1048576}
  - name: warps_per_ns
    entry: empty
    sizes: {blocks: {gpu: 131072, sim: 2}, threads: 1024, rounds: {gpu: 1, sim: 1}, work: 4194304}

  # Warp instructions on all multiprocessors.
  - name: fp32_per_ns
    entry: fp32_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 64, sim: 1}, work: 536870912}
  - name: logic_per_ns
    entry: logic_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 32, sim: 1}, work: 268435456}
  - name: multiply_per_ns
    entry: multiply_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 32, sim: 1}, work: 268435456}
  - name: fp64_per_ns
    entry: fp64_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 32, sim: 1}, work: 268435456}
  - name: special_per_ns
    entry: special_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 8, sim: 1}, work: 67108864}
  - name: shuffle_per_ns
    entry: shuffle_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 16, sim: 1}, work: 134217728}
  - name: shared_per_ns
    entry: shared_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 16, sim: 1}, work: 134217728}
  - name: shared_atomic_per_ns
    entry: shared_atomic_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 4, sim: 1}, work: 33554432}
  - name: tensor_macs_per_ns
    entry: tensor_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 16, sim: 1}, work: 137438953472}
  - name: l1_lines_per_ns
    entry: l1_rate
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 1, sim: 1}, work: 268435456}

  # Latencies.
  - name: fp32_ns
    entry: fp32_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 256, sim: 1}, work: 32768}
  - name: fp64_ns
    entry: fp64_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 256, sim: 1}, work: 32768}
  - name: special_ns
    entry: special_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 256, sim: 1}, work: 32768}
  - name: shuffle_ns
    entry: shuffle_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 256, sim: 1}, work: 32768}
  - name: shared_ns
    entry: shared_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 256, sim: 1}, work: 32768}
  - name: l1_ns
    entry: l1_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 256, sim: 1}, work: 32768}
  - name: barrier_ns
    entry: barriers
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 128, rounds: {gpu: 256, sim: 1}, work: 32768}
  - name: loop_ns
    entry: loop_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 65536, sim: 1}, work: 65536}
  - name: l2_ns
    entry: far_latency
    sizes: {blocks: {gpu: 16, sim: 2}, threads: 32, rounds: {gpu: 2048, sim: 1}, work: 2048, words: 1048576}
  - name: dram_ns
    entry: far_latency
    sizes: {blocks: {gpu: 512, sim: 2}, threads: 32, rounds: {gpu: 4096, sim: 1}, work: 4096, words: {gpu: 67108864, sim: 4096}}

  # The L2 cache, over 2 MB, and DRAM, over 512 MB.
  - name: l2_read_bytes_per_ns
    entry: read_rate
    sizes: {blocks: {gpu: 32768, sim: 2}, threads: 256, rounds: {gpu: 16, sim: 1}, work: 2147483648, words: 524288}
    params: {LINES: 16384, SCATTER: 0}
  - name: l2_read_lines_per_ns
    entry: read_rate
    sizes: {blocks: {gpu: 32768, sim: 2}, threads: 256, rounds: {gpu: 8, sim: 1}, work: 67108864, words: 524288}
    params: {LINES: 16384, SCATTER: 1}
  - name: l2_write_bytes_per_ns
    entry: write_rate
    sizes: {blocks: {gpu: 32768, sim: 2}, threads: 256, rounds: {gpu: 16, sim: 1}, work: 2147483648, words: 524288}
    params: {LINES: 16384, SCATTER: 0}
  - name: l2_write_lines_per_ns
    entry: write_rate
    sizes: {blocks: {gpu: 32768, sim: 2}, threads: 256, rounds: {gpu: 8, sim: 1}, work: 67108864, words: 524288}
    params: {LINES: 16384, SCATTER: 1}
  - name: atomic_lines_per_ns
    entry: atomic_rate
    sizes: {blocks: {gpu: 32768, sim: 2}, threads: 256, rounds: {gpu: 4, sim: 1}, work: 33554432, words: 524288}
    params: {LINES: 16384, SCATTER: 1}
  - name: contended_atomics_per_ns
    entry: contended_atomic_rate
    sizes: {blocks: {gpu: 4096, sim: 2}, threads: 256, rounds: {gpu: 16, sim: 1}, work: 524288}
  - name: dram_read_bytes_per_ns
    entry: read_rate
    sizes: {blocks: {gpu: 32768, sim: 2}, threads: 256, rounds: {gpu: 4, sim: 1}, work: 536870912, words: {gpu: 134217728, sim: 4096}}
    params: {LINES: 4194304, SCATTER: 0}
  - name: dram_split_bytes_per_ns
    entry: split_rate
    sizes: {blocks: {gpu: 16384, sim: 2}, threads: 256, rounds: {gpu: 4, sim: 1}, work: 536870912, words: {gpu: 134217728, sim: 4096}}
  - name: dram_copy_bytes_per_ns
    entry: copy_rate
    sizes: {blocks: {gpu: 131072, sim: 2}, threads: 256, rounds: {gpu: 1, sim: 1}, work: 1073741824, words: {gpu: 134217728, sim: 4096}}
    params: {LINES: 4194304, SCATTER: 0}

  # Barriers, fences, and atomics on floats.
  - name: barriers_per_ns
    entry: barriers
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 8, sim: 1}, work: 67108864}
  - name: fence_ns
    entry: fence_latency
    sizes: {blocks: {gpu: 16, sim: 2}, threads: 32, rounds: {gpu: 1024, sim: 1}, work: 1024}
  - name: contended_floats_per_ns
    entry: contended_float_rate
    sizes: {blocks: {gpu: 4096, sim: 2}, threads: 256, rounds: {gpu: 8, sim: 1}, work: 262144}
  - name: shared_swap_ns
    entry: shared_swaps
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 32, rounds: {gpu: 256, sim: 1}, work: 8192}
  - name: contended_swaps_per_ns
    entry: shared_swaps
    sizes: {blocks: {gpu: 8192, sim: 2}, threads: 256, rounds: {gpu: 4, sim: 1}, work: 8388608}

  # Hopper. Other GPUs skip these.
  - name: wgmma_macs_per_ns
    entry: wgmma_rate
    sizes: {blocks: {gpu: 4224, sim: 2}, threads: 256, rounds: {gpu: 64, sim: 1}, work: 566935683072, words: 16384}
    source: hopper.cu
    archs: [sm_90a]
    args:
      - {name: out, type: u32, count: words}
      - {name: in, type: f16, count: 2 * words, fill: "uniform(-1, 1)"}
      - {name: rounds, type: i32, value: rounds}
  - name: wgmma_ns
    entry: wgmma_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 128, rounds: {gpu: 4096, sim: 1}, work: 16384}
    source: hopper.cu
    archs: [sm_90a]
  - name: mbarrier_ns
    entry: mbarrier_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 1, rounds: {gpu: 8192, sim: 1}, work: 8192}
    source: hopper.cu
    archs: [sm_90a]
  - name: bulk_ns
    entry: bulk_latency
    sizes: {blocks: {gpu: 1, sim: 2}, threads: 1, rounds: {gpu: 2048, sim: 1}, work: 2048}
    source: hopper.cu
    archs: [sm_90a]
  - name: bulk_bytes_per_ns
    entry: bulk_rate
    sizes: {blocks: {gpu: 4224, sim: 2}, threads: 1, rounds: {gpu: 61, sim: 1}, work: 2110783488, words: 2097152}
    source: hopper.cu
    archs: [sm_90a]
  - name: cluster_barrier_ns
    entry: cluster_barrier_latency
    sizes: {blocks: {gpu: 2, sim: 2}, threads: 128, rounds: {gpu: 8192, sim: 1}, work: 8192}
    source: hopper.cu
    archs: [sm_90a]
    cluster: 2
  - name: remote_shared_ns
    entry: remote_latency
    sizes: {blocks: {gpu: 2, sim: 2}, threads: 32, rounds: {gpu: 4096, sim: 1}, work: 4096}
    source: hopper.cu
    archs: [sm_90a]
    cluster: 2
  - name: remote_shared_per_ns
    entry: remote_rate
    sizes: {blocks: {gpu: 4224, sim: 2}, threads: 256, rounds: {gpu: 64, sim: 1}, work: 17301504}
    source: hopper.cu
    archs: [sm_90a]
    cluster: 2
