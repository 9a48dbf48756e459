#include "workflows/tune/winner_triton.h"

#include <string.h>

static const char start[] =
    "\"\"\"The winner of a search by kfarm. Launch it with kernel[grid](*arguments, **PARAMS).\"\"\"\n\n"
    "import triton.language as tl  # noqa: F401\n\n"
    "PARAMS = {\n";

/* As the front end reads a param: what is no Python value is text. */
static void add_value(const char *value, Text *text)
{
    char *end;

    strtod(value, &end);
    if (text_equal(value, "true") || text_equal(value, "false")) {
        text_add(text, *value == 't' ? "True" : "False");
    } else if (text_equal(value, "True") || text_equal(value, "False") || text_equal(value, "None") ||
               text_starts_with(value, "tl.") || (*value && strchr("'\"([{", *value)) ||
               (!*end && strpbrk(value, "0123456789"))) {
        text_add(text, value);
    } else {
        json_write_string(text, value);
    }
}

void winner_write_python(const Point *point, Text *text)
{
    text_add(text, start);
    for (size_t i = 0; i < point->c->named_axes; i++) {
        if (point->c->axes.items[i].kind == AXIS_VAR)
            continue;
        text_printf(text, "    \"%s\": ", point->c->axes.items[i].name);
        add_value(point->choices[i]->text, text);
        text_add(text, ",\n");
    }
    text_add(text, "}\n");
}
