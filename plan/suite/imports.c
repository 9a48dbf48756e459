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

/* Up to the next statement, which may follow a colon, as in "try: import a". A backslash joins lines, and so do the
 * parentheses of an import. */
static const char *read_statement(const char *at, bool is_import, Text *statement)
{
    bool is_open = false;

    while (*at && (is_open || !strchr("\n;:", *at))) {
        size_t skipped = *at == '#' ? strcspn(at, "\n") : *at == '\\' ? 1 + strspn(at + 1, "\r\n") : 0;

        is_open = is_import && (*at == '(' || (is_open && *at != ')'));
        if (is_import)
            text_printf(statement, "%c", skipped ? ' ' : *at);
        at += skipped ?: 1;
    }
    return at;
}

static bool starts_with_word(const char *text, const char *word)
{
    return text_starts_with(text, word) && strspn(text + strlen(word), " \t");
}

Strings imports_scan(Arena *arena, const char *source)
{
    Strings paths = {0};

    for (const char *at = source + text_mark_length(source); *(at += strspn(at, " \t\r\n;:"));) {
        Text statement = {0};

        at = read_statement(at, starts_with_word(at, "import") || starts_with_word(at, "from"), &statement);
        if (statement.length)
            add_statement(arena, statement.data, &paths);
        text_free(&statement);
    }
    return paths;
}
