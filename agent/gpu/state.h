/* What the files of agent/gpu share. All work goes to the default stream, in order. */
#ifndef AGENT_GPU_STATE_H
#define AGENT_GPU_STATE_H

#include "agent/gpu/driver.h"
#include "agent/gpu/nvml.h"
#include "agent/run/device.h"
#include "agent/run/rates.h"

/* The driver queues about a thousand commands, and then makes the host wait. */
enum { BATCH_LAUNCHES = 8, QUEUED_CALLS = 256 };

typedef struct {
    const char *name;
    Memory memory;
} Bound;

typedef struct {
    BoundTexture bound;
    void *array; /* NULL where it lies over the buffer itself */
    uint64_t handle;
} GpuTexture;

typedef struct {
    Device device;
    Arena *arena;
    Cuda cuda;
    NvmlWatch *watch;
    Error unwatched; /* why there is no watch */
    int sm_count, l2_bytes;
    Peak peak;
    size_t total_bytes; /* 0 if the driver does not say */
    uint64_t held_bytes;
    int first_error; /* the one that broke the device */
    bool is_crowded; /* the last allocation failed for want of memory that another program holds */
    void *scan_kernel, *uniform_kernel, *hold_kernel;
    uint64_t totals;      /* the scan's two sums */
    Memory l2_flush;      /* to push everything else out of the cache; empty until it is needed */
    double timed_at;      /* when the last measurement ended */
    bool was_throttled;   /* when NVML was last asked */
    bool stays_throttled; /* waiting did not help the last measurement */
    VEC(void *) events;

    /* The loaded variant. */
    const Order *order;
    json_t *outcome;
    void *module;
    VEC(void *) functions; /* beside the build's kernels */
    VEC(GpuTexture) textures;
    VEC(Bound) bound;
} Gpu;

/* Marks the device broken unless `code` is success. */
bool gpu_check(Gpu *gpu, int code);

/* Sets the memory functions of gpu->device. */
void gpu_memory_install(Gpu *gpu);
bool gpu_check_guards(Gpu *gpu, json_t *outcome);

bool gpu_bind_texture(Device *device, const BoundTexture *bound, uint64_t *handle, json_t *outcome);
void gpu_free_textures(Gpu *gpu);
bool gpu_encode_tensor_map(Device *device, const Arg *arg, Passed *passed, json_t *outcome);

/* Whether some texture is a copy of a buffer that a kernel may write, and so must be refreshed before each launch. */
bool gpu_has_stale_textures(const Gpu *gpu);
void gpu_refresh_textures(Gpu *gpu);

bool gpu_enqueue(Gpu *gpu, const ReadyCall *call, json_t *outcome);

/* Waits for the stream; a fault, or a wait of more than `seconds`, ends in the outcome. */
bool gpu_finish(Gpu *gpu, double seconds, json_t *outcome);

bool gpu_measure(Device *device, ReadyCalls calls, Restores restores, json_t *outcome);

#endif
