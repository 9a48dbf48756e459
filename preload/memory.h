/* The program's allocations, and the memory that a launch can reach. */
#ifndef PRELOAD_MEMORY_H
#define PRELOAD_MEMORY_H

#include "preload/kernels.h"

/* A pointer one past its buffer must not be the start of the next, or it would be laid to the wrong one. So an
 * allocation that could touch its neighbour is given a few bytes more. */
size_t memory_padded(size_t bytes);

void memory_note(uint64_t address, size_t bytes);

/* The program maps memory itself, so two addresses may be one place. */
void memory_note_mapping(uint64_t address, size_t bytes);

bool memory_has_mappings(void);

/* Whether no two of the pointers can lead to the same byte. */
bool memory_is_distinct(const uint64_t *pointers, size_t count);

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
