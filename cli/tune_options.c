#include "cli/tune_options.h"

#include "cli/request.h"
#include "common/base/path.h"
#include "plan/search/objectives.h"
#include "workflows/runs/client.h"

#include <math.h>

enum { DEFAULT_BUDGET = 100, MOST_BATCH = 4096 };

static const struct {
    OptionId id;
    const char *key;
} saved[] = {
    {OPTION_BUDGET, "budget"},
    {OPTION_TIME, "time"},
    {OPTION_OBJECTIVE, "objective"},
    {OPTION_STRATEGY, "strategy"},
    {OPTION_SEED, "seed"},
    {OPTION_BATCH, "batch"},
    {OPTION_FLAGS, "flags"},
    {OPTION_ON, "on"},
    {OPTION_SIZES, "sizes"},
    {OPTION_ARCH, "arch"},
    {OPTION_BACKEND, "backend"},
    {OPTION_CHECKS, "checks"},
    {OPTION_TOOLCHAIN, "toolchain"},
    {OPTION_CASE, "case"},
    {OPTION_SET, "set"},
    {OPTION_TIMEOUT, "timeout"},
    {OPTION_TAG, "tag"},
    {OPTION_DEVICE, "device"},
    {OPTION_NO_PREVIEWS, "no-previews"},
    {OPTION_NO_WARM_START, "no-warm-start"},
};

bool settings_read(const Options *options, Settings *settings, Error *err)
{
    const char *time = option_text(options, OPTION_TIME), *flags = option_text(options, OPTION_FLAGS);

    *settings = (Settings){.seconds = INFINITY,
                           .budget_is_chosen = option_text(options, OPTION_BUDGET) != NULL,
                           .adds_flags = flags != NULL,
                           .previews = !option_text(options, OPTION_NO_PREVIEWS),
                           .warm_start = !option_text(options, OPTION_NO_WARM_START)};
    if (flags && !text_equal(flags, "auto"))
        return error_input(err, "here --flags takes only 'auto'; list other flags in the suite");
    if (!option_choice(options, OPTION_STRATEGY, strategy_names, &settings->strategy, err) ||
        !option_seconds(options, OPTION_TIME, &settings->seconds, err))
        return false;
    settings->budget = time || settings->strategy == STRATEGY_EXHAUSTIVE ? MAX_RUN_VARIANTS : DEFAULT_BUDGET;
    VEC_FOR_EACH (list, options->values[OPTION_OBJECTIVE])
        if (!objectives_parse(options->arena, *list, &settings->objectives, err))
            return false;
    if (!settings->objectives.count)
        VEC_PUSH(options->arena, settings->objectives, OBJECTIVE_TIME);
    return option_count(options, OPTION_BUDGET, 1, MAX_RUN_VARIANTS, &settings->budget, err) &&
           option_count(options, OPTION_SEED, 0, UINT32_MAX, &settings->seed, err) &&
           option_count(options, OPTION_BATCH, 1, MOST_BATCH, &settings->batch, err);
}

json_t *settings_save(const Options *options)
{
    json_t *kept = json_pack("{so}", "suite", json_text(path_real(options->arena, options->operands.items[0])));

    for (size_t i = 0; i < COUNT_OF(saved); i++)
        if (options->values[saved[i].id].count)
            json_object_set_new(kept, saved[i].key, json_strings(options->values[saved[i].id]));
    return kept;
}

static void fill_in(Options *options, const json_t *kept)
{
    Arena *arena = options->arena;
    bool has_own_limit = option_text(options, OPTION_BUDGET) || option_text(options, OPTION_TIME);

    if (!options->operands.count)
        VEC_PUSH(arena, options->operands, arena_strdup(arena, json_get_string(kept, "suite")));
    for (size_t i = 0; i < COUNT_OF(saved); i++) {
        OptionId id = saved[i].id;
        if (options->values[id].count || (has_own_limit && (id == OPTION_BUDGET || id == OPTION_TIME)))
            continue;
        JSON_FOR_EACH (value, json_object_get(kept, saved[i].key))
            if (json_is_string(value))
                VEC_PUSH(arena, options->values[id], arena_strdup(arena, json_string_value(value)));
    }
}

int64_t settings_restore(Options *options, Error *err)
{
    Client *client = client_open(request_place(options), err);
    int64_t run = client ? client_find_run(client, option_text(options, OPTION_RESUME), err) : 0;
    json_t *answer = run ? client_get(client, client_run_path(run, "search").text, NULL, err) : NULL;

    if (answer)
        fill_in(options, json_object_get(answer, "search"));
    run = answer ? run : 0;
    json_decref(answer);
    client_close(client);
    return run;
}
