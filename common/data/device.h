/* A device file: what the time model knows of one GPU. `kfarm calibrate` writes one from suites/calibrate. */
#ifndef COMMON_DATA_DEVICE_H
#define COMMON_DATA_DEVICE_H

#include "common/base/error.h"
#include "common/base/text.h"

/* Each is measured by the calibration case of the same name. A rate is for the whole GPU. */
#define DEVICE_FIGURES(X)                                          \
    X(launch_ns, "an empty kernel")                                \
    X(cycles_per_ns, "the clock under a light load")               \
    X(blocks_per_ns, "empty blocks of one warp")                   \
    X(warps_per_ns, "the warps of empty blocks of 1024 threads")   \
    X(fp32_per_ns, "warp instructions: fma.f32")                   \
    X(logic_per_ns, "shifts")                                      \
    X(multiply_per_ns, "mad.lo.u32")                               \
    X(fp64_per_ns, "fma.f64")                                      \
    X(special_per_ns, "ex2.approx")                                \
    X(shuffle_per_ns, "shfl")                                      \
    X(shared_per_ns, "ld.shared with no bank conflict")            \
    X(shared_atomic_per_ns, "atom.shared, likewise")               \
    X(tensor_macs_per_ns, "f16 multiply-adds in mma.m16n8k16")     \
    X(l1_lines_per_ns, "lines looked up in L1")                    \
    X(fp32_ns, "latencies: fma.f32")                               \
    X(fp64_ns, "fma.f64")                                          \
    X(special_ns, "ex2.approx")                                    \
    X(shuffle_ns, "shfl")                                          \
    X(shared_ns, "ld.shared")                                      \
    X(l1_ns, "a load that hits L1")                                \
    X(barrier_ns, "__syncthreads")                                 \
    X(loop_ns, "one trip of an empty loop")                        \
    X(l2_ns, "a load that hits L2")                                \
    X(dram_ns, "a load from DRAM")                                 \
    X(l2_read_bytes_per_ns, "whole lines from L2")                 \
    X(l2_read_lines_per_ns, "one word of each line")               \
    X(l2_write_bytes_per_ns, "whole lines to L2")                  \
    X(l2_write_lines_per_ns, "one word of each line")              \
    X(atomic_lines_per_ns, "global atomics, each in another line") \
    X(contended_atomics_per_ns, "global atomics on one word")      \
    X(dram_read_bytes_per_ns, "reading DRAM")                      \
    X(dram_split_bytes_per_ns, "reading it half a line at a time") \
    X(dram_copy_bytes_per_ns, "copying within it, reads and writes both counted")

/* A file may lack these, as one of a GPU older than sm_90 must. It then gets the H100's, scaled to its size and clock.
 */
#define OPTIONAL_DEVICE_FIGURES(X)                                                  \
    X(barriers_per_ns, "warps that pass __syncthreads")                             \
    X(fence_ns, "__threadfence")                                                    \
    X(contended_floats_per_ns, "global atomicAdd of floats on one word")            \
    X(shared_swap_ns, "a turn of the loop that adds a float in shared memory")      \
    X(contended_swaps_per_ns, "such additions, where all of a block want one word") \
    X(wgmma_macs_per_ns, "f16 multiply-adds in wgmma, on random numbers")           \
    X(wgmma_ns, "one of 32 columns, with its wait")                                 \
    X(mbarrier_ns, "an arrival and the wait for it")                                \
    X(bulk_ns, "a small bulk copy from L2, likewise")                               \
    X(bulk_bytes_per_ns, "large ones")                                              \
    X(cluster_barrier_ns, "barrier.cluster, relaxed")                               \
    X(remote_shared_ns, "a load from another block's shared memory")                \
    X(remote_shared_per_ns, "such loads, by warps")

typedef struct {
    const char *name, *arch;
    unsigned sm_count, l2_mb;
#define X(key, meaning) double key;
    DEVICE_FIGURES(X)
    OPTIONAL_DEVICE_FIGURES(X)
#undef X
} DeviceFile;

enum { MAX_DEVICE_COUNT = 4096 /* of multiprocessors or megabytes */, MAX_DEVICE_FILE_BYTES = 1 << 16 };

/* `path` names the text in messages. */
bool device_parse(Arena *arena, const char *path, const char *text, DeviceFile *device, Error *err);

/* The file that ships for an architecture, such as "sm_90". Fails if there is none. */
bool device_built_in(Arena *arena, const char *arch, DeviceFile *device, Error *err);

/* The text of the file that ships for a GPU, named as in "h200" or as its driver names it. NULL if there is none. */
const char *device_built_in_text(const char *name);

/* Their short names, for a message. */
#define BUILT_IN_DEVICES "h100 or h200"

/* Where a figure of this name is kept; NULL if there is none. */
double *device_figure(DeviceFile *device, const char *key);

/* Appends the device's file. Fails if a figure that it needs is missing. */
bool device_print(const DeviceFile *device, Text *out, Error *err);

#endif
