/* Typed access to a YAML tree, with messages that name the line. */
#include "common/base/yaml.h"

#include "common/base/expr.h"
#include "common/base/suggest.h"

#include <math.h>
#include <string.h>

size_t yaml_find(const Yaml *map, const char *key)
{
    size_t i = 0;

    while (i < map->keys.count && strcmp(map->keys.items[i]->text, key) != 0)
        i++;
    return i;
}

const Yaml *yaml_get(const Yaml *map, const char *key)
{
    size_t i = map ? yaml_find(map, key) : 0;

    return map && i < map->keys.count && map->items.items[i]->kind != YAML_NULL ? map->items.items[i] : NULL;
}

void yaml_put(Arena *arena, Yaml *map, const Yaml *key, const Yaml *value)
{
    size_t i = yaml_find(map, key->text);

    if (i == map->keys.count) {
        VEC_PUSH(arena, map->keys, key);
        VEC_PUSH(arena, map->items, value);
    }
    map->keys.items[i] = key;
    map->items.items[i] = value;
}

Yaml *yaml_new(Arena *arena, const Yaml *origin, int kind, const char *text)
{
    return arena_copy(arena, &(Yaml){.kind = kind, .file = origin->file, .line = origin->line, .text = text},
                      sizeof(Yaml));
}

YamlList yaml_as_list(Arena *arena, const Yaml *node)
{
    YamlList list = {0};

    if (node && node->kind == YAML_LIST)
        return node->items;
    if (node)
        VEC_PUSH(arena, list, node);
    return list;
}

static bool is_unclosed(const char *text, const char pair[2])
{
    int open = 0;

    for (; *text; text++)
        open += (*text == pair[0]) - (*text == pair[1]);
    return open > 0;
}

static bool check_not_split(const Yaml *node, const char pair[2], Error *err)
{
    if (node->quoted || !is_unclosed(node->text, pair))
        return true;
    return yaml_error(err, node,
                      "'%s' lacks its '%c'. Inside { } or [ ] YAML splits a value at each comma: quote it, as in "
                      "\"%s, ...%c\"",
                      node->text, pair[1], node->text, pair[1]);
}

bool yaml_check_scalar(const Yaml *node, const char *what, Error *err)
{
    if (node->kind == YAML_SCALAR)
        return check_not_split(node, "()", err);
    return yaml_error(err, node, "%s takes one value, not %s", what,
                      node->kind == YAML_NULL   ? "an empty one"
                      : node->kind == YAML_LIST ? "a list"
                                                : "a map");
}

bool yaml_check_keys(const Yaml *node, const char *what, const char *const *known, Error *err)
{
    if (node->kind != YAML_MAP)
        return yaml_error(err, node, "%s must be a map, with keys such as '%s: ...'", what, known[0]);
    for (size_t i = 0; i < node->keys.count; i++) {
        const Yaml *key = node->keys.items[i];
        const char *const *name = known;
        while (*name && strcmp(*name, key->text) != 0)
            name++;
        if (*name)
            continue;
        if (strstr(key->text, NO_BREAK_SPACE))
            return yaml_error(err, key, NO_BREAK_SPACE_ADVICE);
        /* A key with no value may be the rest of a template's arguments. */
        if (i > 0 &&
            (!check_not_split(node->items.items[i - 1], "()", err) ||
             (node->items.items[i]->kind == YAML_NULL && !check_not_split(node->items.items[i - 1], "<>", err))))
            return false;
        return yaml_error(err, key, "unknown key '%s' in %s%s", key->text, what,
                          strchr(key->text, ':') ? "; put a space after the colon"
                                                 : suggest_from(key->text, known).text);
    }
    return true;
}

bool yaml_get_text(const Yaml *map, const char *key, const char **text, Error *err)
{
    const Yaml *node = yaml_get(map, key);

    if (node && !yaml_check_scalar(node, key, err))
        return false;
    if (node)
        *text = node->text;
    return true;
}

bool yaml_parse_bool(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

bool yaml_get_bool(const Yaml *map, const char *key, bool *value, Error *err)
{
    const Yaml *node = yaml_get(map, key);

    return !node || yaml_parse_bool(node->text, value) ||
           yaml_error(err, node, "%s takes true or false, not '%s'", key, node->text);
}

bool yaml_get_number(const Yaml *map, const char *key, double low, double high, double *value, Error *err)
{
    const Yaml *node = yaml_get(map, key);
    Value number;

    if (!node)
        return true;
    if (!yaml_check_scalar(node, key, err))
        return false;
    if (!expr_constant(node->text, &number, err))
        return yaml_error(err, node, "%s takes a number: %s", key, err->text);
    if (!(value_real(number) >= low && value_real(number) <= high))
        return yaml_error(err, node, "%s must be from %.15g to %.15g, not %s", key, low, high, node->text);
    *value = value_real(number);
    return true;
}

bool yaml_get_count(const Yaml *map, const char *key, unsigned low, unsigned high, unsigned *value, Error *err)
{
    const Yaml *node = yaml_get(map, key);
    double number = 0;

    if (!node)
        return true;
    if (!yaml_get_number(map, key, low, high, &number, err))
        return false;
    *value = (unsigned)number;
    return number == floor(number) || yaml_error(err, node, "%s must be a whole number, not %s", key, node->text);
}

bool yaml_get_strings(Arena *arena, const Yaml *map, const char *key, Strings *strings, Error *err)
{
    const Yaml *node = yaml_get(map, key);
    YamlList items = yaml_as_list(arena, node);

    if (node && !node->quoted && strstr(node->text, ", "))
        return yaml_error(err, node, "%s has commas: write a list as [%s], or put one item in quotes", key, node->text);
    VEC_FOR_EACH (item, items) {
        if (!yaml_check_scalar(*item, arena_printf(arena, "an item of %s", key), err))
            return false;
        VEC_PUSH(arena, *strings, (*item)->text);
    }
    return true;
}

bool yaml_get_choice(const Yaml *map, const char *key, const char *const *choices, unsigned *index, Error *err)
{
    const Yaml *node = yaml_get(map, key);

    if (!node)
        return true;
    for (unsigned i = 0; choices[i]; i++) {
        if (strcasecmp(node->text, choices[i]) == 0) {
            *index = i;
            return true;
        }
    }
    return yaml_check_scalar(node, key, err) && yaml_error(err, node, "unknown value '%s' for %s%s", node->text, key,
                                                           suggest_from(node->text, choices).text);
}
