# Written by `kfarm calibrate`. A rate is for the whole GPU.
name: "NVIDIA H200"
arch: sm_90
sm_count: 132
l2_mb: 60

launch_ns: 2843                    # an empty kernel
cycles_per_ns: 1.980               # the clock under a light load
blocks_per_ns: 1.663               # empty blocks of one warp
warps_per_ns: 47.213               # the warps of empty blocks of 1024 threads
fp32_per_ns: 998.2                 # warp instructions: fma.f32
logic_per_ns: 508.9                # shifts
multiply_per_ns: 513.7             # mad.lo.u32
fp64_per_ns: 512.1                 # fma.f64
special_per_ns: 128.6              # ex2.approx
shuffle_per_ns: 255.6              # shfl
shared_per_ns: 255.1               # ld.shared with no bank conflict
shared_atomic_per_ns: 249.3        # atom.shared, likewise
tensor_macs_per_ns: 315385         # f16 multiply-adds in mma.m16n8k16
l1_lines_per_ns: 1020              # lines looked up in L1
fp32_ns: 2.057                     # latencies: fma.f32
fp64_ns: 4.060                     # fma.f64
special_ns: 8.589                  # ex2.approx
shuffle_ns: 13.135                 # shfl
shared_ns: 14.150                  # ld.shared
l1_ns: 19.744                      # a load that hits L1
barrier_ns: 10.147                 # __syncthreads
loop_ns: 14.648                    # one trip of an empty loop
l2_ns: 158.2                       # a load that hits L2
dram_ns: 358.8                     # a load from DRAM
l2_read_bytes_per_ns: 11342        # whole lines from L2
l2_read_lines_per_ns: 187.0        # one word of each line
l2_write_bytes_per_ns: 4740        # whole lines to L2
l2_write_lines_per_ns: 74.654      # one word of each line
atomic_lines_per_ns: 103.0         # global atomics, each in another line
contended_atomics_per_ns: 1.366    # global atomics on one word
dram_read_bytes_per_ns: 4582       # reading DRAM
dram_split_bytes_per_ns: 3326      # reading it half a line at a time
dram_copy_bytes_per_ns: 4294       # copying within it, reads and writes both counted
barriers_per_ns: 127.7             # warps that pass __syncthreads
fence_ns: 135.9                    # __threadfence
contended_floats_per_ns: 0.569     # global atomicAdd of floats on one word
shared_swap_ns: 47.778             # a turn of the loop that adds a float in shared memory
contended_swaps_per_ns: 20.591     # such additions, where all of a block want one word
wgmma_macs_per_ns: 440620          # f16 multiply-adds in wgmma, on random numbers
wgmma_ns: 39.338                   # one of 32 columns, with its wait
mbarrier_ns: 32.831                # an arrival and the wait for it
bulk_ns: 168.3                     # a small bulk copy from L2, likewise
bulk_bytes_per_ns: 9812            # large ones
cluster_barrier_ns: 39.340         # barrier.cluster, relaxed
remote_shared_ns: 97.849           # a load from another block's shared memory
remote_shared_per_ns: 28.358       # such loads, by warps
