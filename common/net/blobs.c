#include "common/net/blobs.h"

#include "common/base/file.h"
#include "common/net/protocol.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A file whose name is no hash is still being written, unless nobody has touched it for this long. */
enum { ABANDONED_SECONDS = 3600 };
enum { LARGE_FILE_BYTES = 16 << 20 };

BlobPath blobs_path(const char *folder, const char *hash)
{
    BlobPath path;

    snprintf(path.text, sizeof path.text, "%s/%s", folder, hash);
    return path;
}

bool blobs_has(const char *folder, const char *hash)
{
    BlobPath path = blobs_path(folder, hash);

    /* A link stands for a user's own file, whose times are not ours to change. */
    utimensat(AT_FDCWD, path.text, NULL, AT_SYMLINK_NOFOLLOW);
    return file_exists(path.text);
}

/* What a write to the file would change; NULL for one that is quickly read. */
static json_t *stamp_of(const char *path)
{
    struct stat info;

    if (stat(path, &info) != 0 || info.st_size < LARGE_FILE_BYTES)
        return NULL;
    return json_pack("[IIII]", (json_int_t)info.st_ino, (json_int_t)info.st_size, (json_int_t)info.st_mtim.tv_sec,
                     (json_int_t)info.st_mtim.tv_nsec);
}

bool blobs_has_intact(const char *folder, const char *hash, json_t *checked)
{
    BlobPath path = blobs_path(folder, hash);
    json_t *stamp = stamp_of(path.text);
    Hash actual;
    Error unused;
    bool intact = json_equal(stamp, json_object_get(checked, hash)) ||
                  (hash_file(path.text, &actual, &unused) && strcmp(actual.hex, hash) == 0);

    json_decref(stamp);
    if (!intact)
        unlink(path.text);
    if (!intact || !blobs_has(folder, hash))
        return false;
    if (checked && (stamp = stamp_of(path.text)))
        json_object_set_new(checked, hash, stamp);
    return true;
}

static bool write_chunk(const char *draft, uint64_t offset, const Text *chunk, bool last, Error *err)
{
    int fd = open(draft, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

    if (fd >= 0 && (uint64_t)lseek(fd, 0, SEEK_END) < offset) {
        close(fd);
        return error_input(err, "an earlier part of the file is missing");
    }
    bool ok = fd >= 0 && lseek(fd, (off_t)offset, SEEK_SET) >= 0 && file_write_all(fd, chunk->data, chunk->length) &&
              (!last || (ftruncate(fd, (off_t)(offset + chunk->length)) == 0 && fdatasync(fd) == 0));
    if (!ok)
        error_system(err, "cannot write %s: %s", draft, strerror(errno));
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool publish(const char *draft, const char *path, const char *hash, Error *err)
{
    Hash actual;

    if (!hash_file(draft, &actual, err))
        return false;
    if (strcmp(actual.hex, hash) != 0)
        return error_input(err, "a file's contents do not match its hash %.12s; did it change during the run?", hash);
    return rename(draft, path) == 0 || error_system(err, "cannot write %s: %s", path, strerror(errno));
}

bool blobs_add_chunk(const char *folder, const char *sender, const char *hash, uint64_t offset, uint64_t size,
                     const Text *chunk, Error *err)
{
    char draft[PATH_MAX + 128];
    BlobPath path = blobs_path(folder, hash);
    bool last = offset + chunk->length == size;

    if (offset > size || chunk->length > size - offset)
        return error_input(err, "a part lies outside its file");
    if (file_exists(path.text))
        return true;
    snprintf(draft, sizeof draft, "%s.%s.part", path.text, sender);
    if (write_chunk(draft, offset, chunk, last, err) && (!last || publish(draft, path.text, hash, err)))
        return true;
    unlink(draft);
    return false;
}

bool blobs_read_chunk(const char *path, uint64_t offset, Text *chunk, uint64_t *size, Error *err)
{
    int fd = file_open(path, size, err);

    if (fd < 0)
        return false;
    size_t length = offset < *size ? MIN(*size - offset, CHUNK_BYTES) : 0;
    char *bytes = memory_new(length, 1);
    bool ok = file_read_at(fd, bytes, length, offset) || error_system(err, "cannot read all of %s", path);
    text_add_bytes(chunk, bytes, length);
    free(bytes);
    close(fd);
    return ok;
}

typedef struct {
    const char *name;
    double used;
    uint64_t bytes;
} Entry;

static int by_last_use(const void *a, const void *b)
{
    const Entry *first = a, *second = b;

    return (first->used > second->used) - (first->used < second->used);
}

void blobs_trim(const char *folder, uint64_t limit)
{
    DIR *listing = opendir(folder);
    VEC(Entry) entries = {0};
    uint64_t total = 0;
    struct stat info;

    if (!listing)
        return;
    Arena *arena = arena_new();
    for (struct dirent *found; (found = readdir(listing));) {
        if (fstatat(dirfd(listing), found->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(info.st_mode))
            continue;
        total += (uint64_t)info.st_size;
        if (hash_is_valid(found->d_name) || time(NULL) - info.st_mtime > ABANDONED_SECONDS)
            VEC_PUSH(arena, entries,
                     (Entry){arena_strdup(arena, found->d_name), info.st_mtim.tv_sec + 1e-9 * info.st_mtim.tv_nsec,
                             (uint64_t)info.st_size});
    }
    if (entries.items && total > limit)
        qsort(entries.items, entries.count, sizeof(Entry), by_last_use);
    VEC_FOR_EACH (entry, entries)
        if (total > limit && unlinkat(dirfd(listing), entry->name, 0) == 0)
            total -= entry->bytes;
    arena_free(arena);
    closedir(listing);
}
