#include "coordinator/suite/flags.h"

#include "common/path.h"

#include <ctype.h>
#include <string.h>

bool flags_split(Arena *arena, const char *text, Strings *words, Error *err)
{
    for (const char *at = text; *(at += strspn(at, " \t\r\n"));) {
        Text word = {0};
        char quote = '\0';
        for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
            if (*at == '\\' && at[1] && quote != '\'' && strchr("\"' \\", at[1]))
                text_add_bytes(&word, ++at, 1);
            else if (*at == quote || (!quote && (*at == '"' || *at == '\'')))
                quote = quote ? '\0' : *at;
            else
                text_add_bytes(&word, at, 1);
        }
        at += *at != '\0';
        const char *whole = text_finish(&word, arena);
        if (quote)
            return error_input(err, "the flags '%s' lack a closing %c", text, quote);
        if (*whole)
            VEC_PUSH(arena, *words, whole);
    }
    return true;
}

/* The value of `name=value` or `name value`, and for a one-letter flag of `namevalue`; moves `index` onto it. */
static const char *value_of(const Strings *words, size_t *index, const char *const *names)
{
    const char *word = words->items[*index];

    for (; word && *names; names++) {
        size_t length = strlen(*names);
        if (strcmp(word, *names) == 0 && *index + 1 < words->count)
            return words->items[++*index];
        if (text_starts_with(word, *names) && (word[length] == '=' || (length == 2 && word[length])))
            return word + length + (word[length] == '=');
    }
    return NULL;
}

HeaderSearch flags_find_headers(Arena *arena, const Suite *suite, Strings *words)
{
    static const char *const folder_flags[] = {"-I", "--include-path", "-isystem", "--system-include", NULL};
    static const char *const file_flags[] = {"-include", "--pre-include", NULL};
    static const char *const define_flags[] = {"-D", "--define-macro", NULL};
    HeaderSearch search = {0};
    Strings rewritten = {0};

    for (size_t i = 0; i < words->count; i++) {
        const char *value, *word = words->items[i];
        if ((value = value_of(words, &i, folder_flags))) {
            VEC_PUSH(arena, search.folders, path_relative(arena, suite->folder, value));
            word = arena_printf(arena, "-I%s", search.folders.items[search.folders.count - 1]);
        } else if ((value = value_of(words, &i, file_flags))) {
            VEC_PUSH(arena, search.forced, path_relative(arena, suite->folder, value));
            word = arena_printf(arena, "--pre-include=%s", search.forced.items[search.forced.count - 1]);
        } else if ((value = value_of(words, &i, define_flags))) {
            VEC_PUSH(arena, search.defines, strchr(value, '=') ? strchr(value, '=') + 1 : "");
            word = arena_printf(arena, "-D%s", value);
        }
        VEC_PUSH(arena, rewritten, word);
    }
    *words = rewritten;
    return search;
}
