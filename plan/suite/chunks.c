#include "plan/suite/chunks.h"

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/path.h"
#include "common/data/npy.h"
#include "plan/suite/arrays.h"

#include <string.h>
#include <sys/stat.h>

enum { CHUNK_BYTES = 1 << 16, LINE_BYTES = HASH_DIGITS + 1, MOST_CHUNKS = MAX_MADE_BYTES / CHUNK_BYTES };

static const char *chunk_path(Arena *arena, const char *path, const char *name)
{
    return arena_printf(arena, "%s/" CHUNKS_FOLDER "/%s", path_folder(arena, path), name);
}

/* A chunk is checked when it is read, so it need not be on disk before the next is written. */
bool chunks_write(const char *path, const char *bytes, size_t size, Error *err)
{
    Arena *arena = arena_new();
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    bool ok = folder_make_private(chunk_path(arena, path, ""), err);
    Text list = {0};

    for (size_t at = 0; ok && at < size; at += CHUNK_BYTES) {
        size_t length = MIN(size - at, CHUNK_BYTES);
        Hash hash = hash_bytes(bytes + at, length);
        const char *chunk = chunk_path(arena, path, hash.hex);
        ok = file_exists(chunk) || file_write(chunk, bytes + at, length, FILE_PLAIN, err);
        text_printf(&list, "%s\n", hash.hex);
    }
    ok = ok && file_write(path, text_string(&list), list.length, FILE_PLAIN, err);
    umask(mask);
    text_free(&list);
    arena_free(arena);
    return ok;
}

bool chunks_list(Arena *arena, const char *path, Strings *names, Error *err)
{
    Text text = {0};
    bool ok = file_read(path, (size_t)MOST_CHUNKS * (LINE_BYTES + 1), &text, err);
    char *rest = text_finish(&text, arena);

    for (const char *line; ok && (line = strsep(&rest, "\r\n"));) {
        if (*line && (!hash_is_valid(line) || names->count == MOST_CHUNKS))
            return error_input(err, "%s is no list of up to 4 GiB of chunks; capture the program again", path);
        if (*line)
            VEC_PUSH(arena, *names, line);
    }
    return ok;
}

/* The hash also keeps a list from leading to a file that its author has not seen. */
static bool add_chunk(const char *path, const char *name, Text *bytes, Error *err)
{
    size_t before = bytes->length;

    return file_read(path, CHUNK_BYTES, bytes, err) &&
           (text_equal(hash_bytes(text_string(bytes) + before, bytes->length - before).hex, name) ||
            error_input(err, "the chunk %s is damaged; copy the capture again", path));
}

bool chunks_read(const char *path, DType type, Text *made, uint64_t *count, Error *err)
{
    Arena *arena = arena_new();
    Strings names = {0};
    Text bytes = {0};
    bool ok = chunks_list(arena, path, &names, err);

    VEC_FOR_EACH (name, names)
        ok = ok && add_chunk(chunk_path(arena, path, *name), *name, &bytes, err);
    *count = bytes.length / dtype_size(type);
    ok = ok &&
         (bytes.length % dtype_size(type) == 0 ||
          error_input(err, "%s has %zu bytes, which is no whole number of %s", path, bytes.length, dtype_names[type]));
    if (ok) {
        npy_write_header(made, type, *count);
        text_add_bytes(made, text_string(&bytes), bytes.length);
    }
    text_free(&bytes);
    arena_free(arena);
    return ok;
}
