#include "workflows/regress/nightly.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/verdict.h"
#include "common/base/path.h"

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

static bool read_options(const Yaml *root, const Options *given, Options *options, Error *err)
{
    Arena *arena = options->arena;

    for (size_t i = 0; i < COUNT_OF(option_keys); i++) {
        OptionId id = option_keys[i].option;
        const Yaml *node = is_overridden(given, id) ? NULL : yaml_get(root, option_keys[i].key);
        if (!node)
            continue;
        if (!yaml_get_strings(arena, root, option_keys[i].key, &options->values[id], err))
            return false;
        options->origins[id] = node;
        if (id == OPTION_DB && options->values[id].count)
            options->values[id].items[0] =
                path_join_typed(arena, path_folder(arena, root->file), options->values[id].items[0]);
    }
    return true;
}

static bool load_config(const Options *given, NightlyConfig *config, Error *err)
{
    Options options = *given;
    Strings keys = {0};
    RunRequest run;

    for (size_t i = 0; i < COUNT_OF(option_keys); i++)
        VEC_PUSH(given->arena, keys, option_keys[i].key);
    const Yaml *root = nightly_config_open(given->arena, given->operands.items[0], keys, err);
    if (!root || !read_options(root, given, &options, err) || !request_read(&options, &run, err) ||
        !nightly_config_read(root, &run, config, err))
        return false;
    config->against = option_text(&options, OPTION_AGAINST);
    config->merge_base = option_text(&options, OPTION_MERGE_BASE);
    return true;
}

static int hold(const Options *options, const NightlyConfig *config, Error *err)
{
    Night *night = night_hold(config, err);

    if (!night)
        return EXIT_WITH_ERROR;
    int status = verdict_tell(options, night_report(night));
    fflush(stdout);
    bool published = night_publish(night, err);
    night_close(night);
    return published ? status : EXIT_WITH_ERROR;
}

static int nightly(const Options *options, Error *err)
{
    NightlyConfig config;
    size_t left = 0;

    if (!verdict_check_options(options, err) || !load_config(options, &config, err))
        return EXIT_WITH_ERROR;
    if (!option_text(options, OPTION_DELIVER))
        return hold(options, &config, err);
    return !night_deliver(&config, &left, err) ? EXIT_WITH_ERROR : left ? EXIT_INCOMPLETE : EXIT_FINE;
}

const Command command_nightly = {
    .name = "nightly",
    .operands = "CONFIG",
    .summary = "Run a matrix of suites, toolchains and architectures; say what regressed, and which stage did it.",
    .example = "kfarm nightly configs/nightly.yaml --merge-base origin/main --format markdown",
    .options =
        "against merge-base deliver format on sizes arch toolchain backend checks device no-estimate jobs timeout "
        "label commit branch db farm tag priority wait json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = nightly,
};
