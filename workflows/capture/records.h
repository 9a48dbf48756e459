/* Reads what the preloaded library left in its folder. The program may have scribbled on it, so sizes are checked. */
#ifndef WORKFLOWS_CAPTURE_RECORDS_H
#define WORKFLOWS_CAPTURE_RECORDS_H

#include "common/base/error.h"
#include "common/base/vec.h"
#include "preload/format.h"

typedef struct {
    Digest id;
    KernelRecord record;
    const char *symbol, *name; /* the second as in the source */
    VEC(Tally) tallies;        /* one for each shape, over all processes; the longest first */
    uint64_t launches;
    double gpu_us; /* an estimate, from the launches that were timed */
} SeenKernel;

typedef VEC(SeenKernel) SeenKernels;

typedef struct {
    Snapshot head;
    const Param *params;
    const uint8_t *arguments;
    const Region *regions;
    Strings variables; /* the names of the first regions */
} SavedLaunch;

const char *records_path(Arena *arena, const char *folder, Digest digest, const char *ending);

/* Without its tallies. */
bool records_read_kernel(Arena *arena, const char *folder, Digest id, SeenKernel *kernel, Error *err);

/* Those that were launched, the longest first. */
bool records_read_kernels(Arena *arena, const char *folder, SeenKernels *kernels, Error *err);

bool records_read_launch(Arena *arena, const char *folder, Digest snapshot, SavedLaunch *launch, Error *err);

/* The allocation that these bytes of the arguments point into; NULL unless they are such a pointer. */
const Region *records_target(const SavedLaunch *launch, size_t offset, size_t bytes);

uint64_t tally_launches(const Tally *tally);
double tally_gpu_us(const Tally *tally);
const char *reason_text(uint64_t reason);

#endif
