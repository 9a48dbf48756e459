#include "common/base/saved_json.h"

#include <string.h>

#define BLANKS " \t\r\n"

bool saved_json_is_likely(const char *path, const char *text)
{
    return text_ends_with(path, ".json") || text_ends_with(path, ".json.gz") || text[strspn(text, BLANKS)] == '{';
}

static size_t string_length(const char *quote)
{
    size_t length = 1;

    while (quote[length] && quote[length] != '"')
        length += quote[length] == '\\' && quote[length + 1] ? 2 : 1;
    return length + (quote[length] == '"');
}

static size_t non_finite_length(const char *at)
{
    for (const char *const *word = (const char *const[]){"NaN", "Infinity", "-Infinity", NULL}; *word; word++)
        if (text_starts_with(at, *word))
            return strlen(*word);
    return 0;
}

/* jansson has no flag for them. */
static void replace_non_finite(const char *at, Text *out)
{
    while (*at) {
        size_t word = non_finite_length(at), length = *at == '"' ? string_length(at) : 1 + strcspn(at + 1, "\"NI-");
        text_add_bytes(out, word ? "null" : at, word ? strlen("null") : length);
        at += word ? word : length;
    }
}

json_t *saved_json_parse(const char *path, const char *text, Error *err)
{
    Text strict = {0};
    json_error_t error;

    replace_non_finite(text, &strict);
    json_t *value = json_loads(text_string(&strict), 0, &error);
    text_free(&strict);
    if (!value)
        error_at(err, path, (unsigned)MAX(error.line, 1), "this is not JSON: %s%s", error.text,
                 strstr(error.text, "near '`'")   ? "; remove the Markdown fence"
                 : strstr(error.text, "near '/'") ? "; JSON has no comments"
                 : strstr(error.text, "expected near '}'") || strstr(error.text, "token near ']'")
                     ? "; is there a comma too many before it?"
                     : "");
    return value;
}
