#include "workflows/regress/last_config.h"

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/saved_text.h"

/* The file itself may be gone. */
static const char *copy_of(Arena *arena, const char *cache, const char *path)
{
    const char *folder = path_folder(arena, path);
    Hash name = hash_string(path_join(arena, path_real(arena, folder) ?: folder, path_name(path)));

    return arena_printf(arena, "%s/configs/%s", cache, name.hex);
}

/* A webhook's URL is a secret. */
void last_config_remember(Arena *arena, const char *cache, const char *path)
{
    const char *copy = copy_of(arena, cache, path);
    Text text = {0};
    Error err;

    if (!saved_text_read(path, YAML_MAX_BYTES, &text, &err) || !folder_make_private(path_folder(arena, copy), &err) ||
        !file_write(copy, text.data, text.length, FILE_SECRET, &err))
        log_warning("no copy of %s is kept, so a mistake in it may go untold: %s", path, err.text);
    text_free(&text);
}

const Yaml *last_config_recall(Arena *arena, const char *cache, const char *path)
{
    Text text = {0};
    Error unused;
    bool is_there = file_read(copy_of(arena, cache, path), YAML_MAX_BYTES, &text, &unused);
    size_t size = text.length;
    const char *bytes = text_finish(&text, arena);

    return is_there ? yaml_parse(arena, path, bytes, size, &unused) : NULL;
}
