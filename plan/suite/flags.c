#include "plan/suite/flags.h"

#include "common/base/path.h"

#include <string.h>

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
