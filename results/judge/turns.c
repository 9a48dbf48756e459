#include "results/judge/turns.h"

#include "results/judge/change_points.h"
#include "results/judge/rules.h"

static const char *const resources[] = {"registers",   "spill_bytes",  "spill_stores", "spill_loads",
                                        "stack_bytes", "shared_bytes", "occupancy"};

/* {kind: [point...]}, where points of a kind agree in these fields. */
static json_t *sort_into_kinds(const json_t *points, const char *const *fields)
{
    json_t *kinds = json_object();

    JSON_FOR_EACH (point, points) {
        Text kind = {0};
        for (const char *const *field = fields; *field; field++)
            text_printf(&kind, "%s\n", json_get_string(point, *field));
        if (!json_object_get(kinds, kind.data))
            json_object_set_new(kinds, kind.data, json_array());
        json_array_append(json_object_get(kinds, kind.data), point);
        text_free(&kind);
    }
    return kinds;
}

static void mark(Arena *arena, const json_t *points, const char *figure, double least_share)
{
    double *values = ARENA_ARRAY(arena, double, json_array_size(points));

    JSON_FOR_EACH (point, points)
        values[point_index] = json_get_figure(point, figure);
    ChangePoints found = change_points_find(arena, values, json_array_size(points), least_share);
    VEC_FOR_EACH (at, found)
        json_append_text(json_array_get(points, *at), "changed", figure);
}

void turns_mark(const json_t *points)
{
    Arena *arena = arena_new();
    json_t *counted = sort_into_kinds(points, (const char *const[]){"branch", "resources_from", NULL});
    json_t *timed =
               sort_into_kinds(points, (const char *const[]){"branch", "time_from", "device", "sizes", "timing", NULL}),
           *alike;
    const char *kind;

    JSON_FOR_EACH (point, points)
        json_object_set_new(point, "changed", json_array());
    json_object_foreach (counted, kind, alike)
        for (size_t i = 0; i < COUNT_OF(resources); i++)
            mark(arena, alike, resources[i], 0);
    json_object_foreach (timed, kind, alike)
        mark(arena, alike, "time_us", rules_default().step[METRIC_TIME_US]);
    json_decref(counted);
    json_decref(timed);
    arena_free(arena);
}
