/* The simulator: runs PTX as parsed, on the CPU. It knows nothing of the farm.
 * One Sim is one loaded module with its memory. Buffers and module variables keep their contents between launches. */
#ifndef AGENT_SIM_SIM_H
#define AGENT_SIM_SIM_H

#include "common/base/error.h"
#include "common/data/status.h"
#include "common/data/tensor_map.h"
#include "common/data/texture.h"

#include <stddef.h>

typedef struct Sim Sim;

typedef struct {
    unsigned sm;
    unsigned threads;   /* host threads that share the blocks */
    bool all_checks;    /* false: bounds and alignment only */
    bool contract;      /* ptxas would fuse a mul into an add: neither --fmad=false nor -O0 */
    const char *source; /* the user's file, as the PTX's .file names it; NULL when the user wrote the PTX */
    bool portable;      /* do without the host's wider vector instructions; the bits are the same */
} SimOptions;

typedef struct {
    const char *entry; /* as the PTX spells it */
    Dim3 grid, block;
    Dim3 cluster; /* in blocks; zero for what the kernel requires, or else for none */
    uint32_t dynamic_shared_bytes;
    void *const *args; /* a pointer to each parameter's bytes, as for cuLaunchKernel */
    double timeout_seconds;
    uint64_t resident_blocks; /* how many the device holds at once; 0 for no limit but the host's memory */
    bool cooperative;         /* the kernel may synchronise its whole grid */
    bool next_is_early;       /* the launch after it may start before it has ended */
} SimLaunch;

typedef struct {
    Status status; /* PASS when it ran to its end; else FAULT, TIMEOUT, UNSUPPORTED or LAUNCH_ERROR */
    FaultKind fault;
    unsigned line; /* in the user's source; 0 if unknown */
    char message[1024];
    uint64_t thread_instructions;
    double seconds;
    bool contracted;     /* the kernel has a mul and an add that ptxas is free to fuse, so last bits may differ */
    bool approximated;   /* it has .approx or .full instructions, whose last bits are the hardware's own */
    const char *printed; /* what the kernel printed, or NULL; valid until the next launch */
} SimReport;

/* Parses `ptx`, which `path` names in messages, and gives the module's variables their initial values. */
Sim *sim_new(const char *path, const char *ptx, const SimOptions *options, Error *err);
void sim_free(Sim *sim);

/* Makes the caller's memory a global buffer. Returns its device address, a multiple of 256. */
uint64_t sim_map(Sim *sim, const char *name, void *bytes, size_t size);

/* Where a kernel may store undefined bits in a buffer or variable: nowhere, unless this is said. Such bits stay
 * undefined for whoever loads them. */
typedef struct {
    const bool *padding; /* for each byte of a struct, whether it belongs to no field; NULL if that is not known */
    size_t struct_bytes;
    bool is_compared; /* if not, and `padding` is unknown, any part of a store may be padding, but not all of it */
} SimLayout;

/* `bytes` is what sim_map was given, or sim_variable gave. The layout is copied. */
void sim_set_layout(Sim *sim, const void *bytes, const SimLayout *layout);

/* Writes bytes [offset, offset + size) of a buffer to `bytes`. The offset is a multiple of SIM_FILL_BYTES. */
typedef void (*SimFill)(void *context, uint64_t offset, size_t size, void *bytes);
enum { SIM_FILL_BYTES = 4096 };

/* A global buffer that costs memory only where a launch touches it. Returns 0 if it is too large to reserve.
 * A launch with such buffers runs on one thread. */
uint64_t sim_map_lazy(Sim *sim, const char *name, uint64_t size, SimFill fill, void *context);

/* A texture object over the buffer at `address`, which must hold all its texels. Its `access` must be settled. */
uint64_t sim_texture(Sim *sim, uint64_t address, const Texture *texture);

/* Writes the TENSOR_MAP_BYTES of a tensor map over the buffer at `address`. The map has passed its check. */
void sim_tensor_map(uint64_t address, const TensorMap *map, void *bytes);

/* The storage of a __device__ or __constant__ variable; NULL if the module has none of that name. */
void *sim_variable(Sim *sim, const char *symbol, size_t *size);

void sim_launch(Sim *sim, const SimLaunch *launch, SimReport *report);

#endif
