#include "common/base/path.h"

#include "common/base/file.h"

#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

char *path_folder(Arena *arena, const char *path)
{
    return arena_strdup(arena, dirname(arena_strdup(arena, path)));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *path_join(Arena *arena, const char *folder, const char *path)
{
    if (path[0] == '/' || strcmp(folder, ".") == 0)
        return arena_strdup(arena, path);
    return arena_printf(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", path);
}

char *path_join_typed(Arena *arena, const char *folder, const char *path)
{
    const char *home = text_starts_with(path, "~/") ? getenv("HOME") : NULL;

    return home ? arena_printf(arena, "%s%s", home, path + 1) : path_join(arena, folder, path);
}

char *path_normalize(Arena *arena, const char *path)
{
    Strings parts = {0};
    Text joined = {0};
    bool absolute = path[0] == '/';

    for (char *rest = arena_strdup(arena, path), *part; (part = strsep(&rest, "/"));) {
        bool up = strcmp(part, "..") == 0;
        if (up && parts.count && strcmp(parts.items[parts.count - 1], "..") != 0)
            parts.count--;
        else if (*part && strcmp(part, ".") != 0 && !(up && absolute))
            VEC_PUSH(arena, parts, part);
    }
    for (size_t i = 0; i < parts.count; i++)
        text_printf(&joined, "%s%s", i || absolute ? "/" : "", parts.items[i]);
    if (!parts.count)
        text_add(&joined, absolute ? "/" : ".");
    return text_finish(&joined, arena);
}

char *path_relative(Arena *arena, const char *folder, const char *path)
{
    const char *base = path[0] == '/' ? path_real(arena, folder) : NULL, *climb = "";

    if (!base)
        return path_normalize(arena, path);
    path = arena_printf(arena, "%s/", path_normalize(arena, path));
    for (; !text_starts_with(path, path_join(arena, base, "")); base = path_folder(arena, base))
        climb = arena_printf(arena, "../%s", climb);
    return path_normalize(arena, arena_printf(arena, "./%s%s", climb, path + strlen(base)));
}

unsigned path_climb(const char *path)
{
    unsigned climb = 0;

    for (; text_starts_with(path, "../"); path += 3)
        climb++;
    return climb + (strcmp(path, "..") == 0);
}

char *path_find_program(Arena *arena, const char *name)
{
    const char *search = getenv("PATH");

    if (strchr(name, '/'))
        return file_exists(name) && access(name, X_OK) == 0 ? arena_strdup(arena, name) : NULL;
    for (char *rest = arena_strdup(arena, search ? search : "/usr/bin:/bin"), *folder; (folder = strsep(&rest, ":"));) {
        char *path = arena_printf(arena, "%s/%s", *folder ? folder : ".", name);
        if (file_exists(path) && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

char *path_real(Arena *arena, const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? arena_strdup(arena, real) : NULL;
}

static int by_version(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

Strings path_glob(Arena *arena, const char *folder, const char *pattern)
{
    Strings matches = {0};
    Text whole = {0};
    glob_t found = {0};

    for (const char *c = folder; *c; c++)
        text_printf(&whole, "%s%c", strchr("*?[]{}\\", *c) ? "\\" : "", *c);
    text_printf(&whole, "/%s", pattern);
    if (glob(whole.data, GLOB_NOSORT | GLOB_BRACE, NULL, &found) == 0) {
        qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), by_version);
        for (size_t i = 0; i < found.gl_pathc; i++)
            VEC_PUSH(arena, matches, arena_strdup(arena, found.gl_pathv[i]));
    }
    globfree(&found);
    text_free(&whole);
    return matches;
}
