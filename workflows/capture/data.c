#include "workflows/capture/data.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/path.h"
#include "plan/suite/chunks.h"
#include "workflows/capture/records.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_WHOLE_BYTES = 1 << 18 };

const char *data_ending(uint64_t bytes)
{
    return bytes > MOST_WHOLE_BYTES ? CHUNKS_ENDING : ".npy";
}

bool data_keep(Arena *arena, const char *records, const char *data, Digest digest, uint64_t bytes, Error *err)
{
    const char *saved = records_path(arena, records, digest, ".npy");
    const char *kept = records_path(arena, data, digest, data_ending(bytes));
    Text array = {0};

    if (!file_exists(saved) && file_exists(kept))
        return true;
    if (bytes <= MOST_WHOLE_BYTES)
        return rename(saved, kept) == 0 || error_system(err, "cannot write %s: %s", kept, strerror(errno));
    bool ok = file_read(saved, NPY_HEAD_BYTES + bytes, &array, err) &&
              (array.length == NPY_HEAD_BYTES + bytes || error_system(err, "the record %s is damaged", saved)) &&
              chunks_write(kept, array.data + NPY_HEAD_BYTES, bytes, err);
    text_free(&array);
    unlink(saved);
    return ok;
}

bool data_read_as_chunks(Arena *arena, const char *data, Digest digest, uint64_t bytes, Text *read, Error *err)
{
    const char *path = records_path(arena, data, digest, data_ending(bytes));
    bool is_whole = bytes <= MOST_WHOLE_BYTES;
    Text array = {0};
    uint64_t count;

    bool ok = (is_whole ? file_read(path, NPY_HEAD_BYTES + bytes, &array, err)
                        : chunks_read(path, DTYPE_U8, &array, &count, err)) &&
              (array.length >= bytes || error_system(err, "%s is damaged", path));
    if (ok)
        text_add_bytes(read, array.data + array.length - bytes, bytes);
    text_free(&array);
    return ok && (!is_whole || chunks_write(records_path(arena, data, digest, CHUNKS_ENDING), read->data, bytes, err));
}

static uint64_t size_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* `used` has each chunk that must stay, and whether the new suite needs it. */
static void note_chunks(Arena *arena, const char *path, bool is_new, json_t *used)
{
    Strings names = {0};
    Error unused;

    if (text_ends_with(path, CHUNKS_ENDING))
        chunks_list(arena, path, &names, &unused);
    VEC_FOR_EACH (name, names)
        json_set_bool(used, *name, is_new || json_get_bool(used, *name));
}

uint64_t data_prune(Arena *arena, const char *data, const char *suite, const char *previous)
{
    const char *chunk_folder = path_join(arena, data, CHUNKS_FOLDER);
    Strings files = path_glob(arena, data, "*"), chunks = path_glob(arena, chunk_folder, "*");
    json_t *used = json_object();
    uint64_t bytes = 0;

    VEC_FOR_EACH (path, files) {
        const char *name = path_name(*path);
        bool is_ours = strspn(name, "0123456789abcdef") == sizeof(DigestName) - 1;
        bool is_new = is_ours && strstr(suite, name);
        bytes += is_new ? size_of(*path) : 0;
        if (is_ours && !is_new && !strstr(previous, name))
            unlink(*path);
        else
            note_chunks(arena, *path, is_new, used);
    }
    VEC_FOR_EACH (path, chunks) {
        bytes += json_get_bool(used, path_name(*path)) ? size_of(*path) : 0;
        if (hash_is_valid(path_name(*path)) && !json_object_get(used, path_name(*path)))
            unlink(*path);
    }
    json_decref(used);
    rmdir(chunk_folder);
    rmdir(data);
    return bytes;
}
