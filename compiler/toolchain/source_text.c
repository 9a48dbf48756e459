#include "compiler/toolchain/source_text.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <ctype.h>
#include <string.h>

const char *source_read(Arena *arena, const char *path, size_t limit, Error *err)
{
    Text contents = {0};
    bool ok = file_read(path, limit, &contents, err) &&
              (strlen(text_string(&contents)) == contents.length ||
               error_input(err, "%s holds NUL bytes; save it as UTF-8 text, not UTF-16", path));
    char *text = text_finish(&contents, arena);

    for (char *at = text; (at = strchr(at, '\r')); at++)
        if (at[1] != '\n')
            *at = '\n';
    return ok ? text + text_mark_length(text) : NULL;
}

bool source_is_name_part(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

static size_t literal_length(const char *at)
{
    size_t length = 1;

    while (at[length] && at[length] != *at && at[length] != '\n')
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] == *at);
}

char *source_code_only(Arena *arena, const char *text)
{
    char *code = arena_strdup(arena, text);

    for (char *at = code; *(at += strcspn(at, "/\"'"));) {
        const char *close = text_starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        bool in_number = *at == '\'' && at > code && isxdigit((unsigned char)at[-1]);
        size_t length = close                        ? (size_t)(close + 2 - at)
                        : text_starts_with(at, "//") ? strcspn(at, "\n")
                        : *at == '/' || in_number    ? 0
                                                     : literal_length(at);
        for (size_t i = 0; i < length; i++)
            at[i] = at[i] == '\n' ? '\n' : ' ';
        at += length ? length : 1;
    }
    return code;
}

const char *source_find_word(const char *text, const char *from, const char *word)
{
    for (const char *at = from; *word && (at = strstr(at, word)); at++)
        if ((at == text || !source_is_name_part(at[-1])) && !source_is_name_part(at[strlen(word)]))
            return at;
    return NULL;
}

const char *source_skip_brackets(const char *open)
{
    const char pair[] = {*open, (char)(*open == '(' ? ')' : *open + 2), '\0'};
    size_t depth = 0;

    for (const char *at = open; (at = strpbrk(at, pair)); at++)
        if (!(depth += *at == *open ? 1 : (size_t)-1))
            return at + 1;
    return NULL;
}

size_t source_name_length(const char *at)
{
    size_t length = 0;

    while (source_is_name_part(at[length]))
        length++;
    return length;
}
