/* Whole files and folders. */
#ifndef COMMON_BASE_FILE_H
#define COMMON_BASE_FILE_H

#include "common/base/error.h"
#include "common/base/text.h"

#include <stdint.h>

typedef enum {
    FILE_PLAIN,
    FILE_SECRET, /* for the owner alone, and on disk before the call returns */
} FileKind;

/* Opens a regular file for reading; a FIFO or a device is refused without blocking. -1 on failure. */
int file_open(const char *path, uint64_t *size, Error *err);

/* Appends a regular file of at most `limit` bytes to `contents`. */
bool file_read(const char *path, size_t limit, Text *contents, Error *err);

/* Reads exactly `size` bytes at `offset`. */
bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset);
bool file_write_all(int fd, const void *bytes, size_t size);

/* Replaces `path` in one step: a reader sees the old contents or the new. A pipe or a device is written to. */
bool file_write(const char *path, const void *bytes, size_t size, FileKind kind, Error *err);

bool file_exists(const char *path); /* as a regular file */
bool folder_exists(const char *path);

/* Makes the folder and its parents. */
bool folder_make(const char *path, Error *err);

/* Likewise, but a folder that is new is for its owner alone. */
bool folder_make_private(const char *path, Error *err);

/* If every user has access to this user's file or folder, leaves it to its owner, and says so. One that is open only
 * to a group was shared on purpose, and stays as it is. */
bool file_close_to_others(const char *path);

/* A new folder for its owner alone, under $TMPDIR. It first removes those that killed processes left there. */
char *folder_make_temporary(Arena *arena, Error *err);
void folder_remove(const char *path);

#endif
