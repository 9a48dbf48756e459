#include "common/base/words.h"

#include "common/base/text.h"

#include <ctype.h>
#include <string.h>

bool words_split(Arena *arena, const char *text, Strings *words, Error *err)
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

static bool needs_quotes(const char *word)
{
    for (const char *c = word; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("_@%+=:,./-", *c))
            return true;
    return !*word;
}

const char *words_join(Arena *arena, Strings words)
{
    Text line = {0};

    VEC_FOR_EACH (word, words) {
        const char *quote = needs_quotes(*word) ? "'" : "";
        text_printf(&line, "%s%s", line.length ? " " : "", quote);
        for (const char *c = *word; *c; c++)
            text_printf(&line, *c == '\'' ? "'\\%c'" : "%c", *c);
        text_add(&line, quote);
    }
    return text_finish(&line, arena);
}

Strings words_unjoin(Arena *arena, const char *line)
{
    Strings words = {0};

    for (const char *at = line; *at; at += *at == ' ') {
        Text word = {0};
        for (bool quoted = false; *at && (quoted || *at != ' '); at++) {
            if (*at == '\'')
                quoted = !quoted;
            else
                text_add_bytes(&word, !quoted && *at == '\\' && at[1] ? ++at : at, 1);
        }
        VEC_PUSH(arena, words, text_finish(&word, arena));
    }
    return words;
}
