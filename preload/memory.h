/* The memory that a launch can reach. */
#ifndef PRELOAD_MEMORY_H
#define PRELOAD_MEMORY_H

#include "preload/kernels.h"

typedef struct {
    size_t count;
    uint64_t bytes;
    Region regions[MAX_REGIONS];
    const char *names[MAX_REGIONS]; /* of the variables, which come first */
    uint8_t *contents[MAX_REGIONS];
    uint8_t arguments[MAX_ARGUMENT_BYTES];
} Reach;

/* Waits for the stream, and reads all that the arguments and these variables lead to. `names` has a NUL after each.
 * NULL on failure. */
Reach *reach_read(const Kernel *kernel, const Call *call, const char *names, size_t name_count, Reason *reason);
void reach_free(Reach *reach);

/* Whether some aligned word of these bytes is an address in one of its allocations. */
bool reach_is_pointed_into(const Reach *reach, const uint8_t *bytes, size_t size);

#endif
