# Written by `kfarm calibrate`. A rate is for the whole GPU.
name: "NVIDIA H100 80GB HBM3"
arch: sm_90
sm_count: 132
l2_mb: 50

launch_ns: 3168                    # an empty kernel
cycles_per_ns: 1.979               # the clock under a light load
blocks_per_ns: 1.663               # empty blocks of one warp
warps_per_ns: 47.267               # the warps of empty blocks of 1024 threads
fp32_per_ns: 998.6                 # warp instructions: fma.f32
logic_per_ns: 509.2                # shifts
multiply_per_ns: 514.0             # mad.lo.u32
fp64_per_ns: 512.4                 # fma.f64
special_per_ns: 128.6              # ex2.approx
shuffle_per_ns: 255.7              # shfl
shared_per_ns: 255.2               # ld.shared with no bank conflict
shared_atomic_per_ns: 249.5        # atom.shared, likewise
tensor_macs_per_ns: 272700         # f16 multiply-adds in mma.m16n8k16
l1_lines_per_ns: 1021              # lines looked up in L1
fp32_ns: 2.061                     # latencies: fma.f32
fp64_ns: 4.062                     # fma.f64
special_ns: 8.591                  # ex2.approx
shuffle_ns: 13.138                 # shfl
shared_ns: 14.158                  # ld.shared
l1_ns: 19.750                      # a load that hits L1
barrier_ns: 10.071                 # __syncthreads
loop_ns: 14.539                    # one trip of an empty loop
l2_ns: 153.6                       # a load that hits L2
dram_ns: 371.6                     # a load from DRAM
l2_read_bytes_per_ns: 9623         # whole lines from L2
l2_read_lines_per_ns: 158.5        # one word of each line
l2_write_bytes_per_ns: 4114        # whole lines to L2
l2_write_lines_per_ns: 65.042      # one word of each line
atomic_lines_per_ns: 89.358        # global atomics, each in another line
contended_atomics_per_ns: 1.367    # global atomics on one word
dram_read_bytes_per_ns: 3216       # reading DRAM
dram_split_bytes_per_ns: 2504      # reading it half a line at a time
dram_copy_bytes_per_ns: 3053       # copying within it, reads and writes both counted
barriers_per_ns: 126.5
fence_ns: 346.0
contended_floats_per_ns: 0.570
shared_swap_ns: 48.300
contended_swaps_per_ns: 18.800
wgmma_macs_per_ns: 455000
wgmma_ns: 36.000
mbarrier_ns: 32.300
bulk_ns: 167.0
bulk_bytes_per_ns: 8000
cluster_barrier_ns: 41.600
remote_shared_ns: 100.6
remote_shared_per_ns: 28.000
