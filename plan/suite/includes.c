#include "plan/suite/includes.h"

#include "common/base/text.h"

#include <string.h>

#define WORD_ENDS " \t\r\n\"<>(),"

/* Skips blanks, continued lines and comments within a directive. */
static const char *skip_blanks(const char *at)
{
    for (const char *close;;) {
        at += strspn(at, " \t\f\v");
        if (at[0] == '\\' && strchr("\r\n", at[1]) && at[1])
            at += 2 + text_starts_with(at + 1, "\r\n");
        else if (text_starts_with(at, "/*") && (close = memmem(at + 2, strnlen(at + 2, 4096), "*/", 2)))
            at = close + 2;
        else
            return at;
    }
}

/* Adds the name in "..." or <...> that starts at `at`, if there is one. */
static bool add_bracketed(Arena *arena, const char *at, Strings *names)
{
    if (*at != '"' && *at != '<')
        return false;
    size_t length = strcspn(at + 1, *at == '"' ? "\"\r\n" : ">\r\n");
    VEC_PUSH(arena, *names, arena_copy(arena, at + 1, length));
    return true;
}

void includes_add_names(Arena *arena, const char *text, Strings *names)
{
    while (*text && *text != '\n' && *text != '\r') {
        size_t length = strcspn(text, WORD_ENDS);
        if (*text == '"')
            add_bracketed(arena, text, names);
        else if (memchr(text, '.', length))
            VEC_PUSH(arena, *names, arena_copy(arena, text, length));
        text += MAX(length, 1);
    }
}

static void scan_directive(Arena *arena, const char *at, Includes *includes)
{
    const char *rest = skip_blanks(at + strspn(at, "abcdefghijklmnopqrstuvwxyz_"));

    if (text_starts_with(at, "include")) {
        if (!add_bracketed(arena, rest, &includes->names)) {
            includes->computed = true;
            includes_add_names(arena, rest, &includes->defined);
        }
    } else if (text_starts_with(at, "define")) {
        includes_add_names(arena, rest, &includes->defined);
    } else if (memmem(rest, strcspn(rest, "\r\n"), "__has_include", strlen("__has_include"))) {
        includes_add_names(arena, rest, &includes->names);
    }
}

Includes includes_scan(Arena *arena, const char *source)
{
    Includes includes = {0};
    const char *line = source + text_mark_length(source);

    while (*line) {
        const char *at = skip_blanks(line);
        if (*at == '#')
            scan_directive(arena, skip_blanks(at + 1), &includes);
        line += strcspn(line, "\r\n");
        line += strspn(line, "\r\n");
    }
    return includes;
}
