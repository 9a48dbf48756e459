#include "plan/suite/marks.h"

#include "common/data/occupancy.h"

#include <ctype.h>

static bool read_archs(Arena *arena, const Yaml *map, const char *key, Strings *archs, Error *err)
{
    if (!yaml_get_strings(arena, map, key, archs, err))
        return false;
    if (yaml_get(map, key) && !archs->count)
        return yaml_error(err, yaml_get(map, key), "%s is empty; list some such as sm_90, or leave it out", key);
    VEC_FOR_EACH (arch, *archs) {
        char *name = arena_printf(arena, "%s%s", isdigit((unsigned char)**arch) ? "sm_" : "", *arch);
        for (char *c = name; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        if (!arch_number(name))
            return yaml_error(err, yaml_get(map, key), "%s takes names such as [sm_80, sm_90], not '%s'", key, *arch);
        *arch = name;
    }
    return true;
}

/* A map; or true, false or a reason alone. */
static bool read_xfail(Arena *arena, Case *c, const Yaml *node, Error *err)
{
    static const char *const keys[] = {"reason", "arch", "backend", "when", NULL};
    XfailSpec spec = {.backend = BACKEND_COUNT};
    bool applies = true;

    if (node->kind == YAML_SCALAR) {
        if (!yaml_parse_bool(node->text, &applies))
            spec.xfail.reason = node->text;
    } else if (!yaml_check_keys(node, "xfail", keys, err) || !yaml_get_text(node, "reason", &spec.xfail.reason, err) ||
               !read_archs(arena, node, "arch", &spec.xfail.archs, err) ||
               !yaml_get_choice(node, "backend", backend_names, &spec.backend, err) ||
               !formula_parse(arena, yaml_get(node, "when"), "when", c->names, &spec.when, err)) {
        return false;
    }
    if (applies)
        VEC_PUSH(arena, c->xfails, spec);
    return true;
}

bool marks_read(Arena *arena, Case *c, Error *err)
{
    YamlList items = yaml_as_list(arena, yaml_get(c->node, "xfail"));

    VEC_FOR_EACH (item, items)
        if (!read_xfail(arena, c, *item, err))
            return false;
    return read_archs(arena, c->node, "archs", &c->archs, err);
}

bool marks_resolve(Arena *arena, const Point *point, Variant *variant, Error *err)
{
    variant->archs = point->c->archs;
    VEC_FOR_EACH (spec, point->c->xfails) {
        Value verdict = value_of_integer(1);
        if (spec->when.node && !formula_evaluate(&spec->when, point->values, &verdict, err))
            return point_blame(point, err);
        if (value_truth(verdict) && (spec->backend == BACKEND_COUNT || spec->backend == point_backend(point)))
            VEC_PUSH(arena, variant->xfails, spec->xfail);
    }
    return true;
}
