/* Saves a launch with its memory, before and after. */
#ifndef PRELOAD_SNAPSHOT_H
#define PRELOAD_SNAPSHOT_H

#include "preload/memory.h"

/* Each gives false or NULL after saying why in the tally. The second is for a stream that has come to rest. */
Reach *snapshot_begin(const Kernel *kernel, const Call *call, const char *names, size_t name_count, Tally *tally);
bool snapshot_end(const Kernel *kernel, const Call *call, Reach *reach, Tally *tally);

#endif
