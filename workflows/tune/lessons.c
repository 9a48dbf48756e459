#include "workflows/tune/lessons.h"

#include "common/data/status.h"
#include "plan/search/objectives.h"

#include <math.h>

static Sizes sizes_of(Arena *arena, json_t *shape)
{
    Sizes sizes = {0};
    const char *name;
    json_t *size;

    json_object_foreach (shape, name, size)
        VEC_PUSH(arena, sizes, json_number_value(size));
    return sizes;
}

static ShapeLessons read_shape(const Tuner *tuner, const json_t *search)
{
    ShapeLessons shape = {.sizes = sizes_of(tuner->arena, json_object_get(search, "shape"))};
    const char *variant;
    json_t *result;

    json_object_foreach (json_object_get(search, "results"), variant, result) {
        Level *point = ARENA_ARRAY(tuner->arena, Level, tuner->variants.domain.axes.count);
        Status status = STATUS_NOT_RUN;
        double time_us = json_get_figure(result, "time_us");
        status_parse(json_get_text(result, "status"), &status);
        if ((status_is_failure(status) || time_us > 0) && variants_find(&tuner->variants, result, point))
            VEC_PUSH(tuner->arena, shape.lessons, (Lesson){point, status_is_failure(status) ? INFINITY : time_us});
    }
    return shape;
}

Shapes lessons_read(const Tuner *tuner)
{
    const Strings *objectives = &tuner->settings.objectives;
    Shapes shapes = {0};

    if (objectives->count == 1 && text_equal(objectives->items[0], OBJECTIVE_TIME))
        JSON_FOR_EACH (search, tuner->settings.other_shapes)
            VEC_PUSH(tuner->arena, shapes, read_shape(tuner, search));
    return shapes;
}

void lessons_choose(const Tuner *tuner, Shapes others, size_t most, PointSet *chosen)
{
    Arena *arena = arena_new();
    const Trials *trials = search_trials(tuner->search);
    ShapeLessons own = {.sizes = sizes_of(arena, tuner->settings.shape)};

    for (size_t i = 0; i < trials->points.count; i++)
        VEC_PUSH(arena, own.lessons, (Lesson){points_at(&trials->points, i), trials->costs.items[i].of[0]});
    transfer_choose(&tuner->variants.domain, others, &own, most, chosen);
    arena_free(arena);
}
