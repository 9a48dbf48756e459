/* The folder in which a capture keeps the files that its suite names. Each is named by its digest. */
#ifndef WORKFLOWS_CAPTURE_DATA_H
#define WORKFLOWS_CAPTURE_DATA_H

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/vec.h"
#include "preload/format.h"

#define DATA_FOLDER "data"

/* A small array is a .npy file, and a large one a list of chunks. */
const char *data_ending(uint64_t bytes);

/* Moves an array from the library's folder. */
bool data_keep(Arena *arena, const char *records, const char *data, Digest digest, uint64_t bytes, Error *err);

/* Appends the bytes of an array that was kept, and keeps it as a list of chunks too, however small it is. */
bool data_read_as_chunks(Arena *arena, const char *data, Digest digest, uint64_t bytes, Text *read, Error *err);

/* Removes what neither suite's text names. Gives the bytes that the first needs. */
uint64_t data_prune(Arena *arena, const char *data, const char *suite, const char *previous);

#endif
