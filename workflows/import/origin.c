#include "workflows/import/origin.h"

#include "common/base/file.h"
#include "common/base/path.h"

#include <ctype.h>
#include <string.h>

#define CMAKE_FOLDER "CMakeFiles/"
#define TARGET_SUFFIX ".dir/"

static char *with_slashes(Arena *arena, const char *path)
{
    char *copy = arena_strdup(arena, path);

    for (char *at = copy; (at = strchr(at, '\\'));)
        *at = '/';
    return copy;
}

Origin origin_of_source(Arena *arena, const char *folder, const char *source)
{
    const char *path = path_normalize(arena, with_slashes(arena, source));
    Origin origin = {.path = path, .depth = 1};

    if (path[0] == '/' || (path[0] && path[1] == ':'))
        return origin;
    while (text_starts_with(path, "../"))
        path += strlen("../");
    for (const char *at = path; *at; at++)
        origin.depth += *at == '/';
    origin.path = folder ? path_normalize(arena, path_join(arena, folder, origin.path)) : path;
    return origin;
}

bool origin_of_cmake_object(Arena *arena, const char *object, Origin *origin)
{
    char *path = with_slashes(arena, object), *folder = strstr(path, CMAKE_FOLDER);
    char *source = folder ? strstr(folder, TARGET_SUFFIX) : NULL, *ending = source ? strrchr(source, '.') : NULL;

    if (!ending || !(text_equal(ending, ".o") || text_equal(ending, ".obj")))
        return false;
    const char *target = folder + strlen(CMAKE_FOLDER);
    *folder = *source = *ending = '\0';
    source += strlen(TARGET_SUFFIX);
    if (!strchr(path_name(source), '.'))
        return false;
    for (char *at = source; text_starts_with(at, "__/"); at += strlen("../"))
        at[0] = at[1] = '.';
    /* A source outside the project is filed under its absolute path. */
    const char *outside = arena_printf(arena, "/%s", source);
    *origin = origin_of_source(arena, NULL, file_exists(outside) ? outside : arena_printf(arena, "%s%s", path, source));
    origin->label = target;
    return true;
}

const char *origin_tail(const char *path, unsigned depth)
{
    for (const char *at = path + strlen(path); at > path; at--)
        if (at[-1] == '/' && --depth == 0)
            return at;
    return path;
}

static size_t stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');

    return dot ? (size_t)(dot - name) : strlen(name);
}

bool origin_same_stem(const char *a, const char *b)
{
    const char *first = path_name(a), *second = path_name(b);
    size_t length = stem_length(first);

    if (length != stem_length(second))
        return false;
    for (size_t i = 0; i < length; i++)
        if (first[i] != second[i] && (isalnum((unsigned char)first[i]) || isalnum((unsigned char)second[i])))
            return false;
    return true;
}
