#include "workflows/regress/nightly.h"
#include "agent/config.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/verdict.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "workflows/regress/last_config.h"

#include <stdio.h>

/* The keys that stand for an option. */
static const struct {
    const char *key;
    OptionId option;
} option_keys[] = {
    {"archs", OPTION_ARCH},
    {"on", OPTION_ON},
    {"sizes", OPTION_SIZES},
    {"backend", OPTION_BACKEND},
    {"cases", OPTION_CASE},
    {"tags", OPTION_TAG},
    {"timeout", OPTION_TIMEOUT},
    {"wait_seconds", OPTION_WAIT},
    {"db", OPTION_DB},
    {"farm", OPTION_FARM},
    {"priority", OPTION_PRIORITY},
    {"against", OPTION_AGAINST},
    {"label", OPTION_LABEL},
    {"merge_base", OPTION_MERGE_BASE},
};

/* One of such a pair on the command line overrides both in the config. */
static bool is_overridden(const Options *given, OptionId id)
{
    OptionId twin = id == OPTION_DB           ? OPTION_FARM
                    : id == OPTION_FARM       ? OPTION_DB
                    : id == OPTION_AGAINST    ? OPTION_MERGE_BASE
                    : id == OPTION_MERGE_BASE ? OPTION_AGAINST
                                              : id;

    return given->values[id].count || given->values[twin].count;
}

/* It goes on after a mistake, so that the database or farm is known all the same. */
static bool read_options(const Yaml *root, const Options *given, Options *options, Error *err)
{
    Arena *arena = options->arena;
    bool ok = true;

    for (size_t i = 0; i < COUNT_OF(option_keys); i++) {
        OptionId id = option_keys[i].option;
        const Yaml *node = is_overridden(given, id) ? NULL : yaml_get(root, option_keys[i].key);
        if (!node)
            continue;
        ok &= yaml_get_strings(arena, root, option_keys[i].key, &options->values[id], err);
        options->origins[id] = node;
        if (id == OPTION_DB && options->values[id].count)
            options->values[id].items[0] =
                path_join_typed(arena, path_folder(arena, root->file), options->values[id].items[0]);
    }
    return ok;
}

/* After a mistake, `config` has enough to tell of it, and `err` has the first. */
static bool read_config(const Yaml *root, const Options *given, NightlyConfig *config, Error *err)
{
    Options options = *given;
    Strings keys = {0};
    RunRequest run;
    Error later;

    for (size_t i = 0; i < COUNT_OF(option_keys); i++)
        VEC_PUSH(given->arena, keys, option_keys[i].key);
    bool ok = nightly_config_check_keys(given->arena, root, keys, err);
    ok &= read_options(root, given, &options, ok ? err : &later);
    ok &= request_read(&options, &run, ok ? err : &later);
    ok &= nightly_config_read(root, &run, config, ok ? err : &later);
    config->against = option_text(&options, OPTION_AGAINST);
    config->merge_base = option_text(&options, OPTION_MERGE_BASE);
    config->narrowing.sizes = option_text(given, OPTION_SIZES) != NULL;
    config->run.aside = config->merge_base != NULL;
    return ok;
}

static int hold(const Options *options, const NightlyConfig *config, const Error *mistake, Error *err)
{
    Night *night = night_hold(config, mistake);
    const Error *failure = night_failure(night);
    int status = verdict_tell(options, night_report(night));

    fflush(stdout);
    bool published = night_publish(night, err);
    if (failure && !published)
        log_warning("%s", err->text);
    if (failure)
        *err = *failure;
    night_close(night);
    return published && !failure ? status : EXIT_WITH_ERROR;
}

/* The mistake may hide the database, hooks or reports, so the config's last sound form says whom to tell. `broken` is
 * what could be read of it now, or NULL. */
static int tell_mistake(const Options *options, NightlyConfig *broken, Error *mistake)
{
    const Yaml *root =
        last_config_recall(options->arena, agent_config_defaults(options->arena).cache, options->operands.items[0]);
    NightlyConfig last;
    Error unused;

    if (!root)
        return broken ? hold(options, broken, mistake, mistake) : EXIT_WITH_ERROR;
    read_config(root, options, &last, &unused);
    if (broken)
        nightly_config_add_audience(&last, broken);
    return hold(options, &last, mistake, mistake);
}

static int nightly(const Options *options, Error *err)
{
    const char *path = options->operands.items[0];
    const Yaml *root = nightly_config_open(options->arena, path, err);
    NightlyConfig config;
    size_t left = 0;
    bool is_sound = root && read_config(root, options, &config, err) && verdict_check_options(options, err);

    if (option_text(options, OPTION_DELIVER))
        return !is_sound || !night_deliver(&config, &left, err) ? EXIT_WITH_ERROR : left ? EXIT_INCOMPLETE : EXIT_FINE;
    if (!is_sound)
        return tell_mistake(options, root ? &config : NULL, err);
    last_config_remember(options->arena, agent_config_defaults(options->arena).cache, path);
    return hold(options, &config, NULL, err);
}

const Command command_nightly = {
    .name = "nightly",
    .operands = "CONFIG",
    .summary = "Run a config's suites, and say what got worse since earlier nights, and what caused it.",
    .example = "kfarm nightly configs/nightly.yaml --merge-base origin/main --format markdown",
    .options = "against merge-base deliver format on sizes arch toolchain backend checks device no-estimate counters "
               "jobs timeout "
               "label commit branch db farm tag priority wait json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = nightly,
};
