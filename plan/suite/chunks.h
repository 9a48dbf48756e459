/* Arrays that share most of their bytes, as a buffer before and after a launch does. Such a file lists the SHA-256 of
 * each 64 KiB, one to a line, and each of those chunks is a file of that name in the folder "chunks" beside it. */
#ifndef PLAN_SUITE_CHUNKS_H
#define PLAN_SUITE_CHUNKS_H

#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/data/dtype.h"

#define CHUNKS_ENDING ".chunks"
#define CHUNKS_FOLDER "chunks"

/* The files are for their owner alone. */
bool chunks_write(const char *path, const char *bytes, size_t size, Error *err);

/* The names of its chunks, in order. */
bool chunks_list(Arena *arena, const char *path, Strings *names, Error *err);

/* Makes a .npy file of its bytes, taken as elements of `type`. */
bool chunks_read(const char *path, DType type, Text *made, uint64_t *count, Error *err);

#endif
