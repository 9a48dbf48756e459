#include "workflows/tune/winner_triton.h"

#include "common/base/path.h"

#include <string.h>

/* As agent/worker/triton_server.py has them. */
#define FUNCTION_PREFIX "jit."
#define TYPE_PREFIX "typeof_"
#define UNUSED_OPENING "has no use for "

static const char start[] =
    "\"\"\"The winner of a search by kfarm. Launch it with kernel[grid](*arguments, **PARAMS).\"\"\"\n\n"
    "from importlib import import_module  # noqa: F401\n\n"
    "import triton.language as tl  # noqa: F401\n\n"
    "PARAMS = {\n";

/* As the front end reads a param: what is no Python value is text. */
static void add_value(const char *value, const char *module, Text *text)
{
    char *end;

    strtod(value, &end);
    if (text_equal(value, "true") || text_equal(value, "false")) {
        text_add(text, *value == 't' ? "True" : "False");
    } else if (text_starts_with(value, FUNCTION_PREFIX)) {
        text_add(text, "import_module(");
        json_write_string(text, module);
        text_printf(text, ").%s", value + strlen(FUNCTION_PREFIX));
    } else if (text_equal(value, "True") || text_equal(value, "False") || text_equal(value, "None") ||
               text_starts_with(value, "tl.") || (*value && strchr("'\"([{", *value)) ||
               (!*end && strpbrk(value, "0123456789"))) {
        text_add(text, value);
    } else {
        json_write_string(text, value);
    }
}

/* Triton's launch refuses a name that is neither an argument nor an option. The front end's remark lists those. */
static Strings unused_names(Arena *arena, const json_t *result)
{
    Strings names = {0};

    JSON_FOR_EACH (remark, json_object_get(result, "remarks")) {
        const char *at = json_is_string(remark) ? strstr(json_string_value(remark), UNUSED_OPENING) : NULL;

        for (char *rest = at ? arena_strdup(arena, at + strlen(UNUSED_OPENING)) : NULL, *name;
             (name = strsep(&rest, ", "));)
            VEC_PUSH(arena, names, name);
    }
    return names;
}

void winner_write_python(Arena *arena, const Variant *variant, const json_t *result, Text *text)
{
    const char *file = path_name(variant->files.items[0].path);
    const char *module = arena_copy(arena, file, strlen(file) - strlen(".py"));
    Strings unused = unused_names(arena, result);

    text_add(text, start);
    VEC_FOR_EACH (flag, variant->flags) {
        char *value = text_starts_with(*flag, "-D") ? arena_strdup(arena, *flag + strlen("-D")) : NULL;
        const char *name = strsep(&value, "=");

        if (!name || text_starts_with(name, TYPE_PREFIX) || strings_have(unused, name))
            continue;
        text_printf(text, "    \"%s\": ", name);
        add_value(value && *value ? value : "1", module, text);
        text_add(text, ",\n");
    }
    text_add(text, "}\n");
}
