#include "plan/suite/triton.h"

#include "common/data/variant.h"

static void put_default(Arena *arena, Yaml *map, const char *key, const char *text)
{
    if (!yaml_get(map, key))
        yaml_put(arena, map, yaml_new(arena, map, YAML_SCALAR, key), yaml_new(arena, map, YAML_SCALAR, text));
}

const Yaml *triton_complete_case(Arena *arena, const Yaml *node)
{
    const Yaml *source = yaml_get(node, "source");

    if (!source || !source_is_triton(source->text))
        return node;
    Yaml *map = yaml_new(arena, node, YAML_MAP, "");
    for (size_t i = 0; i < node->keys.count; i++)
        yaml_put(arena, map, node->keys.items[i], node->items.items[i]);
    put_default(arena, map, "backend", backend_names[BACKEND_VENDOR]);
    put_default(arena, map, "block", yaml_get(yaml_get(node, "params"), "num_warps") ? "32 * num_warps" : "128");
    return map;
}
