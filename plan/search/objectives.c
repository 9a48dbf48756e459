#include "plan/search/objectives.h"

#include "common/base/suggest.h"
#include "common/data/result.h"

#include <math.h>
#include <string.h>

/* The time, and every resource of a result. The list ends with NULL. */
static const char *const *objective_names(Arena *arena)
{
    Strings names = {0};

    VEC_PUSH(arena, names, OBJECTIVE_TIME);
    VEC_PUSH(arena, names, "spill_bytes");
    for (ResultField field = 0; field < RESULT_FIELD_COUNT; field++)
        if (result_fields[field].role == ROLE_RESOURCE)
            VEC_PUSH(arena, names, result_fields[field].key);
    VEC_PUSH(arena, names, NULL);
    return names.items;
}

static bool is_maximised(const char *name)
{
    ResultField field;

    return result_field_find(name, &field) && result_fields[field].worse == WORSE_LESS;
}

bool objectives_parse(Arena *arena, const char *list, Strings *objectives, Error *err)
{
    const char *const *names = objective_names(arena);

    for (char *rest = arena_strdup(arena, list), *word; (word = strtok_r(NULL, ", ", &rest));) {
        const char *const *name = names;
        while (*name && strcasecmp(*name, strcasecmp(word, "time") ? word : OBJECTIVE_TIME) != 0)
            name++;
        if (!*name)
            return error_input(err, "there is no objective '%s'%s", word, suggest_from(word, names).text);
        if (strings_have(*objectives, *name))
            continue;
        if (objectives->count == MAX_OBJECTIVES)
            return error_input(err, "a search takes at most %d objectives", MAX_OBJECTIVES);
        VEC_PUSH(arena, *objectives, *name);
    }
    return true;
}

double objectives_figure(const json_t *result, const char *name)
{
    if (text_equal(name, "spill_bytes"))
        return json_get_figure(result, "spill_stores") + json_get_figure(result, "spill_loads");
    return json_get_figure(result, name);
}

bool objectives_costs(Strings objectives, const json_t *result, double baseline_us, Costs *costs)
{
    const char *status = json_get_text(result, "status");
    bool is_baseline = text_equal(json_get_text(result, "variant"), json_get_text(result, "baseline"));
    bool can_win = text_equal(status, status_name(STATUS_PASS)) ||
                   (is_baseline && text_equal(status, status_name(STATUS_UNCHECKED)));
    double scale = baseline_us / json_get_figure(result, "baseline_time_us");

    *costs = (Costs){0};
    for (size_t i = 0; i < objectives.count; i++) {
        const char *name = objectives.items[i];
        double figure = objectives_figure(result, name);
        costs->of[i] = is_maximised(name)                                    ? 1 / figure
                       : text_equal(name, OBJECTIVE_TIME) && isfinite(scale) ? figure * scale
                                                                             : figure;
        can_win &= isfinite(costs->of[i]);
    }
    return can_win;
}
