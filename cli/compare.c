#include "cli/command.h"
#include "cli/tables/verdict.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "workflows/regress/blame.h"
#include "workflows/runs/follow.h"

static json_t *fetch(Client *client, const char *name, Error *err)
{
    int64_t run = client_find_run(client, name, err);

    return run ? follow_snapshot_placed(client, run, err) : NULL;
}

static bool read_rules(const Options *options, Rules *rules, Error *err)
{
    const char *path = option_text(options, OPTION_CONFIG);
    const Yaml *config = path ? yaml_load(options->arena, path, err) : NULL;

    return (config || !path) && rules_read(config, rules, err);
}

/* The comparison stands without it, so a reader with no token or no toolchain still gets that. */
static void try_to_blame(Client *archive, const Options *options, const Comparison *comparison)
{
    Options own = *options;
    Inquiry inquiry;
    Error err;

    if (option_text(options, OPTION_NO_BLAME) || !blame_is_wanted(comparison))
        return;
    if (!option_text(options, OPTION_WAIT))
        VEC_PUSH(own.arena, own.values[OPTION_WAIT], "5");
    signals_catch();
    Client *client = client_start(&own, ":memory:", "none", &err);
    inquiry_open(&inquiry, client, &own, NULL);
    inquiry.lab.archive = archive;
    if (!client || !blame_changes(&inquiry, comparison, &err))
        log_warning("some stages are not named: %s", err.text);
    inquiry_close(&inquiry);
    client_close(client);
}

static int compare(const Options *options, Error *err)
{
    Rules rules;
    Client *client =
        verdict_check_options(options, err) && read_rules(options, &rules, err) ? client_open(options, err) : NULL;
    json_t *base = client ? fetch(client, options->operands.items[0], err) : NULL;
    json_t *latest = base ? fetch(client, options->operands.items[1], err) : NULL;
    int status = EXIT_WITH_ERROR;

    if (latest) {
        Comparison comparison = compare_start(options->arena, &rules, base, latest);
        compare_judge(options->arena, &comparison);
        try_to_blame(client, options, &comparison);
        if (verdict_mark_accepted(client, &comparison, err))
            status = verdict_tell(options, comparison.report);
        json_decref(comparison.report);
    }
    json_decref(latest);
    json_decref(base);
    client_close(client);
    return status;
}

const Command command_compare = {
    .name = "compare",
    .operands = "BASE NEW",
    .summary =
        "Say what got worse or better between two runs, each named by id, label or commit, and which stage did it.",
    .example = "kfarm compare yesterday latest --format markdown",
    .options = "format no-blame config db farm tag wait json",
    .fewest_operands = 2,
    .most_operands = 2,
    .run = compare,
};
