/* A folder of files named by their hashes. A file appears only when it is whole and verified. */
#ifndef COMMON_NET_BLOBS_H
#define COMMON_NET_BLOBS_H

#include "common/base/hash.h"
#include "common/base/json.h"

#include <limits.h>

typedef struct {
    char text[PATH_MAX];
} BlobPath;

/* `hash` must be valid. */
BlobPath blobs_path(const char *folder, const char *hash);

/* Also marks the file as just used, for blobs_trim. */
bool blobs_has(const char *folder, const char *hash);

/* As blobs_has, but a file that no longer matches its hash is removed, so that it is fetched again. `checked`, an
 * object or NULL, remembers large files, which are then read again only once something has touched them. */
bool blobs_has_intact(const char *folder, const char *hash, json_t *checked);

/* Takes the part at `offset` of a file of `size` bytes. Parts come in order; a repeated one is harmless.
 * `sender` is a word that keeps apart those who send the same file at once. */
bool blobs_add_chunk(const char *folder, const char *sender, const char *hash, uint64_t offset, uint64_t size,
                     const Text *chunk, Error *err);

/* Reads up to CHUNK_BYTES of any file, and tells its whole size. */
bool blobs_read_chunk(const char *path, uint64_t offset, Text *chunk, uint64_t *size, Error *err);

/* Removes the files that were used longest ago until the rest fit in `limit` bytes. */
void blobs_trim(const char *folder, uint64_t limit);

#endif
