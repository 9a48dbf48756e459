/* What the library knows of each kernel that the program launches. */
#ifndef PRELOAD_KERNELS_H
#define PRELOAD_KERNELS_H

#include "preload/driver.h"

#include <pthread.h>

/* One handle in one context. It is never freed, so it is found without a lock. */
typedef struct Kernel {
    struct Kernel *_Atomic next;
    void *handle; /* a function, or a library's kernel, which the runtime passes in its place */
    uint64_t context;
    _Atomic uint64_t epoch; /* of the images, when the handle was last seen to mean this */

    void *function, *module;
    const char *name;
    KernelRecord record;
    Digest id;
    char gpu[GPU_NAME_BYTES];
    Tally *tally;   /* for launches that have none of their own shape */
    Reason trouble; /* why none of its launches can be handled */

    Param *params;
    uint32_t param_count, argument_bytes;

    pthread_mutex_t lock; /* for what follows */
    struct Recording *recording;
    struct Substitute *substitutes;
} Kernel;

/* Never NULL: there is one that stands for all that are not known. */
Kernel *kernels_find(void *handle);
Kernel *kernels_unknown(void);

/* Learns from a library's handle which code its function has. The function's own handle does not lead there. */
void kernels_trace(void *handle);

/* The count comes from kfarm: the driver tells it only by an error, which a sanitizer would lay to the program. */
bool kernel_read_params(Kernel *kernel, uint32_t count);

/* NULL if the call does not have it. */
const void *kernel_argument(const Kernel *kernel, const Call *call, uint32_t index);

/* The first `room` bytes of the arguments, laid out as the kernel gets them, with zeros between. */
bool kernel_pack(const Kernel *kernel, const Call *call, uint8_t *packed, size_t room);

static inline void tally_count(Tally *tally, Reason reason)
{
    __atomic_fetch_add(&tally->launches[reason], 1, __ATOMIC_RELAXED);
}

#endif
