#include "plan/suite/shorthand.h"

#include "common/base/text.h"
#include "common/data/dtype.h"

#include <string.h>

enum { MAX_VECTOR_ALIGN = 16 };

typedef struct {
    const char *element;
    unsigned lanes, align;
} Vector;

/* With no lanes if it is no vector's name. */
static Vector vector_named(Arena *arena, const char *name)
{
    static const char *const aliases[][2] = {
        {"dim3", "uint3"}, {"cuComplex", "float2"}, {"cuFloatComplex", "float2"}, {"cuDoubleComplex", "double2"}};
    DType type;

    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        name = text_equal(name, aliases[i][0]) ? aliases[i][1] : name;
    size_t last = strlen(name) - (*name != '\0');
    Vector vector = {arena_copy(arena, name, last), (unsigned)(name[last] - '0'), 0};
    if (vector.lanes < 2 || vector.lanes > 4 || dtype_parse(name, &type) || !dtype_parse(vector.element, &type))
        return (Vector){0};
    vector.align = (unsigned)MIN(dtype_size(type) * (vector.lanes == 3 ? 1 : vector.lanes), MAX_VECTOR_ALIGN);
    return vector;
}

static void put(Arena *arena, Yaml *map, const char *key, const Yaml *value)
{
    yaml_put(arena, map, yaml_new(arena, map, YAML_SCALAR, key), value);
}

static void put_text(Arena *arena, Yaml *map, const char *key, const char *text)
{
    put(arena, map, key, yaml_new(arena, map, YAML_SCALAR, text));
}

static void put_default(Arena *arena, Yaml *map, const char *key, unsigned number)
{
    if (!yaml_get(map, key))
        put_text(arena, map, key, arena_printf(arena, "%u", number));
}

static Yaml *copy_without(Arena *arena, const Yaml *map, const char *one, const char *other)
{
    Yaml *copy = yaml_new(arena, map, YAML_MAP, "");

    for (size_t i = 0; i < map->keys.count; i++)
        if (!text_equal(map->keys.items[i]->text, one) && !text_equal(map->keys.items[i]->text, other))
            yaml_put(arena, copy, map->keys.items[i], map->items.items[i]);
    return copy;
}

/* A struct with a field for each value. One value serves all of a vector's lanes. */
static const Yaml *spell_values(Arena *arena, const Yaml *argument, Vector vector, Error *err)
{
    const Yaml *value = yaml_get(argument, "value"), *type = yaml_get(argument, "type");
    YamlList values = yaml_as_list(arena, value);
    Yaml *made = copy_without(arena, argument, "type", "value"), *fields = yaml_new(arena, value, YAML_LIST, "");
    size_t count = value->kind == YAML_LIST ? values.count : vector.lanes;

    if (vector.lanes && count != vector.lanes) {
        yaml_error(err, value, "the type %s takes one value or %u, not %zu", type->text, vector.lanes, count);
        return NULL;
    }
    if (!type || !count || yaml_get(argument, "count") || (value->kind == YAML_LIST && yaml_get(argument, "length"))) {
        yaml_error(err, value,
                   "a vector or an array by value takes a type and its values, as in {type: i32, value: "
                   "[1, 2]}, and no count or length; for a buffer, use 'fill' or 'file'");
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        Yaml *field = yaml_new(arena, value, YAML_MAP, "");
        put_text(arena, field, "name", arena_printf(arena, "%zu", i));
        put(arena, field, "type", vector.lanes ? yaml_new(arena, type, YAML_SCALAR, vector.element) : type);
        put(arena, field, "value", values.items[i % values.count]);
        VEC_PUSH(arena, fields->items, field);
    }
    put(arena, made, "fields", fields);
    put_default(arena, made, "align", MAX(vector.align, 1));
    return made;
}

/* Elements of the vector's own type, and so many times more of them. */
static const Yaml *spell_elements(Arena *arena, const Yaml *argument, Vector vector, Placement placement)
{
    const char *key = placement == PLACED_IN_STRUCT ? "length" : "count";
    const Yaml *number = yaml_get(argument, key), *texture = yaml_get(argument, "texture");
    Yaml *made = copy_without(arena, argument, "type", "type");

    put_text(arena, made, "type", vector.element);
    if (number && number->kind == YAML_SCALAR)
        put_text(arena, made, key, arena_printf(arena, "(%s) * %u", number->text, vector.lanes));
    if (placement == PLACED_IN_STRUCT || (placement == PLACED_IN_VARIABLE && !yaml_get(argument, "file")))
        put_default(arena, made, key, vector.lanes);
    if (placement == PLACED_IN_STRUCT)
        put_default(arena, made, "align", vector.align);
    if (texture && texture->kind == YAML_MAP) {
        Yaml *own = copy_without(arena, texture, "", "");
        put_default(arena, own, "channels", vector.lanes);
        put(arena, made, "texture", own);
    }
    return made;
}

const Yaml *shorthand_spell_out(Arena *arena, const Yaml *argument, Placement placement, Error *err)
{
    const Yaml *type = yaml_get(argument, "type"), *value = yaml_get(argument, "value");
    const Yaml *fields = yaml_get(argument, "fields");
    Vector vector = vector_named(arena, type ? type->text : "");

    if (value && !fields && (vector.lanes || value->kind == YAML_LIST))
        return spell_values(arena, argument, vector, err);
    if (vector.lanes)
        return spell_elements(arena, argument, vector, placement);
    if (!fields || fields->kind != YAML_LIST || fields->items.count || type || value)
        return argument;
    /* C++ gives an empty struct one byte. */
    Yaml *made = copy_without(arena, argument, "fields", "fields");
    put_text(arena, made, "type", "u8");
    put_text(arena, made, "value", "0");
    return made;
}
