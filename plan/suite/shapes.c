#include "plan/suite/shapes.h"

#include "common/base/value.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_SHAPES = 4096 };

bool shapes_parse_size(const char *text, int64_t *size)
{
    Value value;
    const char *end = text;
    Error unused;

    if (*text < '0' || *text > '9' || !value_scan(text, &value, &end, &unused) || *end || value.kind != VALUE_INTEGER ||
        value.integer > INT64_MAX)
        return false;
    *size = (int64_t)value.integer;
    return true;
}

static void put(Arena *arena, Yaml *map, const char *key, const Yaml *value)
{
    yaml_put(arena, map, yaml_new(arena, value, YAML_SCALAR, key), value);
}

static Yaml *overlay(Arena *arena, const Yaml *under, const Yaml *over)
{
    Yaml *map = yaml_new(arena, over ? over : under, YAML_MAP, "");

    for (size_t i = 0; under && i < under->keys.count; i++)
        yaml_put(arena, map, under->keys.items[i], under->items.items[i]);
    for (size_t i = 0; over && i < over->keys.count; i++)
        yaml_put(arena, map, over->keys.items[i], over->items.items[i]);
    return map;
}

/* A size is listed as [a, b], or as {gpu: [a, b], sim: c}. NULL if it is not. */
static const Yaml *list_of(const Yaml *size)
{
    const Yaml *list = size->kind == YAML_MAP ? yaml_get(size, "gpu") : size;

    return list && list->kind == YAML_LIST ? list : NULL;
}

/* `shape` counts through the lists' values, the last list fastest. */
static bool choose_sizes(Arena *arena, Yaml *sizes, size_t shape, size_t count, Text *name, Error *err)
{
    const char *between = "@";

    for (size_t i = 0; i < sizes->keys.count; i++) {
        const Yaml *size = sizes->items.items[i], *list = list_of(size);
        int64_t number;
        if (!list)
            continue;
        count /= list->items.count;
        const Yaml *item = list->items.items[shape / count % list->items.count];
        if (!shapes_parse_size(item->text, &number))
            return yaml_error(err, item,
                              "a list of sizes takes whole numbers, as in [512, 1024] or {gpu: [512, 1024], sim: 64}");
        text_printf(name, "%s%s=%" PRId64, between, sizes->keys.items[i]->text, number);
        between = ",";
        if (size != list) {
            Yaml *by_target = overlay(arena, size, NULL);
            put(arena, by_target, "gpu", item);
            item = by_target;
        }
        sizes->items.items[i] = item;
    }
    return true;
}

static bool add_shape(Arena *arena, const Yaml *own, const Yaml *sizes, size_t shape, size_t count, Yaml *cases,
                      Error *err)
{
    Yaml *c = overlay(arena, own, NULL), *chosen = overlay(arena, sizes, NULL);
    const Yaml *written = yaml_get(own, "name");
    Text name = {0};

    text_add(&name, written->text);
    bool ok = choose_sizes(arena, chosen, shape, count, &name, err);
    put(arena, c, "name", yaml_new(arena, written, YAML_SCALAR, text_finish(&name, arena)));
    put(arena, c, "sizes", chosen);
    VEC_PUSH(arena, cases->items, c);
    return ok;
}

/* The entry defaults to the name as it was written. A case that gives an entry inherits no launches. */
static const Yaml *with_entry(Arena *arena, const Yaml *own, const Yaml *defaults)
{
    if (yaml_get(own, "entry") || yaml_get(defaults, "entry"))
        return own;
    Yaml *c = overlay(arena, own, NULL);
    put(arena, c, "entry", yaml_get(own, "name"));
    if (yaml_get(defaults, "launches") && yaml_find(own, "launches") == own->keys.count)
        put(arena, c, "launches", yaml_get(defaults, "launches"));
    return c;
}

bool shapes_expand(Arena *arena, const Yaml *own, const Yaml *defaults, Yaml *cases, Error *err)
{
    const Yaml *inherited = yaml_get(defaults, "sizes"), *given = yaml_get(own, "sizes");
    bool may_list = yaml_get(own, "name") &&
                    (given ? given->kind == YAML_MAP : inherited && yaml_find(own, "sizes") == own->keys.count);
    const Yaml *sizes = may_list ? overlay(arena, inherited, given) : NULL;
    size_t count = 0;

    for (size_t i = 0; sizes && i < sizes->keys.count; i++) {
        const Yaml *list = list_of(sizes->items.items[i]);
        count = list ? MAX(count, 1) * list->items.count : count;
        if (list && (!count || count > MAX_SHAPES))
            return yaml_error(err, list, "the lists of a case's sizes must make from 1 to %d shapes", MAX_SHAPES);
    }
    if (!count)
        VEC_PUSH(arena, cases->items, own);
    for (size_t shape = 0; shape < count; shape++)
        if (!add_shape(arena, with_entry(arena, own, defaults), sizes, shape, count, cases, err))
            return false;
    return true;
}

json_t *shapes_sizes(Arena *arena, const char *name)
{
    const char *mark = strrchr(name, '@');
    json_t *sizes = mark ? json_object() : NULL;

    for (char *rest = mark ? arena_strdup(arena, mark + 1) : NULL, *value; (value = strsep(&rest, ","));) {
        const char *key = strsep(&value, "=");
        int64_t number;
        if (!value || !shapes_parse_size(value, &number)) {
            json_decref(sizes);
            return NULL;
        }
        json_set_int(sizes, key, number);
    }
    return sizes;
}

const char *shapes_case_name(Arena *arena, const char *name)
{
    json_t *sizes = shapes_sizes(arena, name);
    const char *written = sizes ? arena_copy(arena, name, (size_t)(strrchr(name, '@') - name)) : NULL;

    json_decref(sizes);
    return written;
}
