#include "cli/command.h"

#include "cli/tables/import.h"
#include "cli/tables/output.h"
#include "common/base/date.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "workflows/import/inputs.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/submit.h"

enum { BATCH_BYTES = 1 << 20 };

/* Today's checkout says nothing of a build of another day, or of a file that says what it measured. */
static int64_t create_run(Client *client, const Options *options, const json_t *found, Error *err)
{
    static const struct {
        const char *field;
        OptionId option;
    } given[] = {{"label", OPTION_LABEL}, {"commit", OPTION_COMMIT}, {"branch", OPTION_BRANCH}};
    const char *first = options->operands.items[0];
    json_t *fields =
        json_pack("{ssssso}", "key", hash_random().hex, "kind", "import", "command", json_text(options->command_line));

    if (!option_text(options, OPTION_COMMIT) && !option_text(options, OPTION_DATE) &&
        !json_get_bool(found, "is_document"))
        submit_add_checkout(options->arena, folder_exists(first) ? first : path_folder(options->arena, first), fields);
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        const char *text = option_text(options, given[i].option);
        if (text || (text = json_get_text(found, given[i].field)))
            json_set_text(fields, given[i].field, text);
    }
    json_t *answer = client_post(client, "runs", fields, err);
    int64_t run = json_get_int(answer, "run");
    json_decref(answer);
    return run;
}

static bool send_results(Client *client, int64_t run, const json_t *results, const char *date, Error *err)
{
    for (size_t next = 0; next < json_array_size(results);) {
        json_t *batch = json_array();
        json_t *body = json_pack("{sIssso}", "first", (json_int_t)next, "started_at", date, "results", batch);
        for (size_t bytes = 0; bytes < BATCH_BYTES && next < json_array_size(results); next++) {
            bytes += json_dumpb(json_array_get(results, next), NULL, 0, JSON_COMPACT);
            json_array_append(batch, json_array_get(results, next));
        }
        if (!submit_post(client, run, "results", body, err))
            return false;
    }
    return submit_post(client, run, "start", NULL, err);
}

static int64_t store(Client *client, const Options *options, const json_t *found, const char *date, Error *err)
{
    Submission submission = {.client = client, .run = create_run(client, options, found, err)};

    if (submission.run && send_results(client, submission.run, json_object_get(found, "results"), date, err))
        return submission.run;
    submit_cancel(&submission, "its import failed");
    return 0;
}

static bool print_run(Client *client, const Options *options, int64_t run, const json_t *found, const char *date,
                      Error *err)
{
    if (!option_text(options, OPTION_JSON)) {
        import_print_summary(options->arena, run, date, json_object_get(found, "results"));
        return true;
    }
    json_t *stored = follow_snapshot(client, run, err);
    if (stored)
        output_json(stored);
    json_decref(stored);
    return stored != NULL;
}

static int import(const Options *options, Error *err)
{
    const char *given_date = option_text(options, OPTION_DATE);
    Timestamp date = clock_timestamp();

    log_set_style(LOG_QUIET);
    json_t *found = !given_date || date_parse(given_date, &date, err) ? import_read_inputs(options, err) : NULL;
    const char *own_date = given_date ? NULL : json_get_text(found, "started_at");
    Client *client =
        found && (!own_date || date_parse(own_date, &date, err)) ? client_open_or_create(options, err) : NULL;
    int64_t run = client ? store(client, options, found, date.text, err) : 0;
    bool ok = run && print_run(client, options, run, found, date.text, err);

    client_close(client);
    json_decref(found);
    return ok ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_import = {
    .name = "import",
    .operands = "FILE...",
    .summary = "Store the figures of a build you already have: its log, binaries or folder; or kfarm's JSON, or T4.",
    .example = "kfarm import build/ --label nightly --date 2026-01-31",
    .options = "label date toolchain commit branch suite case arch db farm json",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = import,
};
