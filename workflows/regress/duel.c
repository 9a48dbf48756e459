#include "workflows/regress/duel.h"

#include "results/judge/verdict.h"

enum { ROUNDS = 8, TURNS = 2 * ROUNDS };

/* old new, new old, old new...: neither is always the warmer. */
static bool is_new(size_t turn)
{
    return (turn + turn / 2) % 2;
}

static void leave_unchecked(Arena *arena, Args *args)
{
    Args copy = {0};

    VEC_FOR_EACH (arg, *args) {
        VEC_PUSH(arena, copy, *arg);
        Arg *added = &copy.items[copy.count - 1];
        added->output = added->expects_number = false;
        added->expect = NULL;
        leave_unchecked(arena, &added->fields);
    }
    *args = copy;
}

size_t duel_add(Lab *lab, const Needs *needs, const Variant *old, const Variant *new)
{
    Variant sides[2] = {*old, *new}, turns[TURNS];

    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        leave_unchecked(lab->arena, &sides[i].launch.args);
        leave_unchecked(lab->arena, &sides[i].launch.globals);
        leave_unchecked(lab->arena, &sides[i].launch.pointees);
        sides[i].limits.count = 0;
    }
    for (size_t turn = 0; turn < TURNS; turn++)
        turns[turn] = sides[is_new(turn)];
    return lab_add(lab, needs, (Yardsticks){0}, turns, TURNS);
}

json_t *duel_read(Results results, size_t position, const char **why)
{
    json_t *duel = json_pack("{s[]s[]}", "old", "new");

    *why = NULL;
    for (size_t turn = 0; turn < TURNS; turn++) {
        const Result *result = position + turn < results.count ? &results.items[position + turn] : NULL;
        if (!result || !result_tried(result))
            *why = "times: the farm could not measure a suspect again";
        else if (result->disturbed)
            *why = "times: another process was on the GPU when a suspect was measured again";
        else if (result_has_samples(result))
            json_array_append_new(json_object_get(duel, is_new(turn) ? "new" : "old"),
                                  result_get(result, RESULT_SAMPLES_US));
    }
    if (!*why && json_array_size(json_object_get(duel, "new")) < ROUNDS)
        *why = "times: a suspect failed when it was measured again";
    if (!*why)
        return duel;
    json_decref(duel);
    return NULL;
}
