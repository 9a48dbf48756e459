# Written by `kfarm calibrate`. A rate is for the whole GPU.
name: "NVIDIA H100 80GB HBM3"
arch: sm_90
sm_count: 132
l2_mb: 50

launch_ns: 3072                    # an empty kernel
cycles_per_ns: 1.980               # the clock under a light load
blocks_per_ns: 1.664               # empty blocks of one warp
warps_per_ns: 47.199               # the warps of empty blocks of 1024 threads
fp32_per_ns: 998.6                 # warp instructions: fma.f32
logic_per_ns: 509.2                # shifts
multiply_per_ns: 514.0             # mad.lo.u32
fp64_per_ns: 512.3                 # fma.f64
special_per_ns: 128.6              # ex2.approx
shuffle_per_ns: 255.8              # shfl
shared_per_ns: 255.3               # ld.shared with no bank conflict
shared_atomic_per_ns: 249.6        # atom.shared, likewise
tensor_macs_per_ns: 318240         # f16 multiply-adds in mma.m16n8k16
l1_lines_per_ns: 1028              # lines looked up in L1
fp32_ns: 2.046                     # latencies: fma.f32
fp64_ns: 4.038                     # fma.f64
special_ns: 8.537                  # ex2.approx
shuffle_ns: 13.055                 # shfl
shared_ns: 14.067                  # ld.shared
l1_ns: 19.623                      # a load that hits L1
barrier_ns: 10.081                 # __syncthreads
loop_ns: 14.559                    # one trip of an empty loop
l2_ns: 153.7                       # a load that hits L2
dram_ns: 372.8                     # a load from DRAM
l2_read_bytes_per_ns: 9627         # whole lines from L2
l2_read_lines_per_ns: 158.5        # one word of each line
l2_write_bytes_per_ns: 4114        # whole lines to L2
l2_write_lines_per_ns: 65.034      # one word of each line
atomic_lines_per_ns: 89.374        # global atomics, each in another line
contended_atomics_per_ns: 1.367    # global atomics on one word
dram_read_bytes_per_ns: 3179       # reading DRAM
dram_split_bytes_per_ns: 2513      # reading it half a line at a time
dram_copy_bytes_per_ns: 3031       # copying within it, reads and writes both counted
barriers_per_ns: 128.7             # warps that pass __syncthreads
fence_ns: 346.6                    # __threadfence
contended_floats_per_ns: 0.570     # global atomicAdd of floats on one word
shared_swap_ns: 47.496             # a turn of the loop that adds a float in shared memory
contended_swaps_per_ns: 20.703     # such additions, where all of a block want one word
wgmma_macs_per_ns: 440501          # f16 multiply-adds in wgmma, on random numbers
wgmma_ns: 39.008                   # one of 32 columns, with its wait
mbarrier_ns: 32.594                # an arrival and the wait for it
bulk_ns: 161.9                     # a small bulk copy from L2, likewise
bulk_bytes_per_ns: 8383            # large ones
cluster_barrier_ns: 41.053         # barrier.cluster, relaxed
remote_shared_ns: 99.973           # a load from another block's shared memory
remote_shared_per_ns: 28.517       # such loads, by warps
