#include "plan/suite/imports.h"

#include "common/base/text.h"

#include <string.h>

enum { MAX_MODULE_NAME = 256 };

/* "a.b" may be a.py, a/__init__.py, a/b.py and a/b/__init__.py. Each leading dot but the first climbs a folder. */
static void add_module(Arena *arena, const char *name, Strings *paths)
{
    const char *folder = "";
    size_t dots = strspn(name, ".");

    if (strlen(name) > MAX_MODULE_NAME || strchr(name, '/'))
        return;
    for (size_t i = 1; i < dots; i++)
        folder = arena_printf(arena, "%s../", folder);
    for (char *rest = arena_strdup(arena, name + dots), *part; (part = strsep(&rest, ".")) && *part;) {
        VEC_PUSH(arena, *paths, arena_printf(arena, "%s%s.py", folder, part));
        folder = arena_printf(arena, "%s%s/", folder, part);
        VEC_PUSH(arena, *paths, arena_printf(arena, "%s__init__.py", folder));
    }
}

/* What is imported from a package may be a module of it. */
static void add_statement(Arena *arena, char *statement, Strings *paths)
{
    static const char between[] = " \t\r\n,()\\";
    char *place = NULL;
    bool is_from = text_equal(strtok_r(statement, between, &place), "from");
    const char *package = is_from ? strtok_r(NULL, between, &place) : NULL;

    if (package)
        add_module(arena, package, paths);
    for (const char *word; (word = strtok_r(NULL, between, &place));) {
        if (text_equal(word, "as"))
            strtok_r(NULL, between, &place);
        else if (!package)
            add_module(arena, word, paths);
        else if (strlen(package) <= MAX_MODULE_NAME)
            add_module(arena, arena_printf(arena, "%s%s%s", package, text_ends_with(package, ".") ? "" : ".", word),
                       paths);
    }
}

Strings imports_scan(Arena *arena, const char *source)
{
    Strings paths = {0};

    for (const char *at = source; *(at += strspn(at, " \t\r\n;"));) {
        size_t length = strcspn(at, "\n;#");
        if (text_starts_with(at, "import ") || text_starts_with(at, "from ")) {
            length = memchr(at, '(', length) ? strcspn(at, ")") : length;
            add_statement(arena, arena_copy(arena, at, length), &paths);
        }
        at += at[length] == '#' ? strcspn(at + length, "\n") + length : length;
    }
    return paths;
}
