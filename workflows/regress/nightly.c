#include "workflows/regress/nightly.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "results/formats/formats.h"
#include "results/store/store.h"
#include "workflows/regress/archive.h"
#include "workflows/regress/base.h"
#include "workflows/regress/blame.h"
#include "workflows/regress/causes.h"
#include "workflows/regress/culprits.h"
#include "workflows/regress/notify.h"
#include "workflows/regress/repair.h"
#include "workflows/regress/second_look.h"
#include "workflows/regress/winners.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/run.h"
#include "workflows/runs/submit.h"

#include <sys/stat.h>
#include <unistd.h>

struct Night {
    NightlyConfig config;
    Arena *arena;
    Client *client;
    Plan plan;
    Base base;
    json_t *tonight;      /* its run, with the results */
    const char *left_out; /* the fault of the first suite that the run went without */
    Comparison comparison;
    Error failure;
    bool has_failed;
};

/* A night that is killed writes nothing, and must not leave the last one's reports to pass for its own. */
static void remove_reports(const NightlyConfig *config)
{
    struct stat status;

    VEC_FOR_EACH (file, config->reports)
        if (lstat(file->path, &status) == 0 && S_ISREG(status.st_mode))
            unlink(file->path);
}

static bool is_located_in(const Error *err, Arena *arena, const char *path)
{
    return err->located && text_starts_with(err->text, arena_printf(arena, "%s:", path));
}

/* A fault in one suite makes the night incomplete, but does not keep the others from being judged. */
static bool leave_out_faulty_suite(Night *night, const Error *err)
{
    Strings *suites = &night->config.run.suites, others = {0};

    VEC_FOR_EACH (suite, *suites)
        if (!is_located_in(err, night->arena, *suite))
            VEC_PUSH(night->arena, others, *suite);
    if (!others.count || others.count == suites->count || signals_stop_request())
        return false;
    log_warning("the night goes on without a suite: %s", err->text);
    night->left_out = night->left_out ?: arena_printf(night->arena, "a suite was left out: %s", err->text);
    *suites = others;
    return true;
}

static bool run_suites_once(Night *night, Error *err)
{
    const RunRequest *request = &night->config.run;
    const char *summary;

    inputs_free(night->plan.inputs);
    if (!submit_prepare(request, &night->plan, err) ||
        !base_check_name(&night->base, &night->config, &night->plan, err))
        return false;
    int64_t run = run_submit(night->client, request, &night->plan, &summary, err);
    night->tonight = run ? follow_to_end_placed(night->client, run, true, request->watcher, err) : NULL;
    return night->tonight != NULL;
}

static bool run_matrix(Night *night, Error *err)
{
    while (!run_suites_once(night, err))
        if (!leave_out_faulty_suite(night, err))
            return false;
    return !signals_stop_request() || error_system(err, "interrupted; the night was not judged");
}

static void start_comparison(Night *night, const char *problem)
{
    const Base *base = &night->base;
    int64_t run = json_get_int(night->tonight, "run");

    json_decref(night->comparison.report);
    night->comparison = compare_start(
        night->arena,
        &(Evidence){.rules = night->config.rules,
                    .past = base->standings,
                    .base = base->pinned,
                    .results = results_from_json(night->arena, json_object_get(night->tonight, "results")),
                    .run = run,
                    .problem = problem ?: compare_problem(night->arena, run, json_get_bool(night->tonight, "complete")) ?: base->problem,
                    .narrowing = night->config.narrowing,
                    .night = night->config.name,
                    .previous = base->is_rolling ? NULL : base->previous});
    json_object_set_new(night->comparison.report, "winners", json_array());
    json_set_bool(night->comparison.report, "not_held", night->has_failed);
    json_set_text(night->comparison.report, "config_id", night->config.id);
}

static bool explain(Night *night, Inquiry *inquiry, Error *err)
{
    const Comparison *comparison = &night->comparison;

    causes_add(night->client, &night->config.run, comparison, night->config.explain_seconds);
    if (!blame_changes(inquiry, comparison, err) || !repair_changes(inquiry, comparison, night->config.repairs, err))
        return false;
    culprits_find(inquiry, comparison, night->config.bisect_seconds);
    return !night->config.checks_winners ||
           json_object_set_new(comparison->report, "winners", winners_check(inquiry, &night->config.rules, err)) == 0;
}

static bool judge(Night *night, Error *err)
{
    Inquiry inquiry;

    start_comparison(night, night->left_out);
    inquiry_open(&inquiry, night->client, &night->config.run, &night->plan);
    bool ok = second_look(&inquiry, &night->comparison, night->base.kept, err) &&
              archive_judge(night->client, night->arena, &night->comparison, err);
    /* A verdict is worth having even without its explanation. */
    if (ok && !explain(night, &inquiry, err))
        log_warning("the search for stages and repairs was cut short: %s", err->text);
    inquiry_close(&inquiry);
    return ok;
}

static bool store(const Night *night, Error *err)
{
    json_t *report = night->comparison.report;

    return archive_store_night(night->client, night->base.line, report,
                               night->base.is_rolling ? compare_standing_rows(&night->comparison, night->base.is_copied)
                                                      : NULL,
                               notify_compose(&night->config, report, night->base.previous), err);
}

static bool hold(Night *night, Error *err)
{
    const NightlyConfig *config = &night->config;

    return (night->client = client_start(&config->run, err)) && base_open(night->client, config, &night->base, err) &&
           run_matrix(night, err) &&
           base_settle(night->client, config, json_get_int(night->tonight, "run"), &night->base, err) &&
           judge(night, err) && store(night, err);
}

/* It gets a run without results. Its report has the regressions that are open, since it mends none. */
static bool store_failure(Night *night, Place place, Error *err)
{
    const char *reason = night->failure.text;
    Submission submission;

    client_close(night->client);
    if (!(night->client = client_open_or_create(place, err)) ||
        !base_open_line(night->client, &night->config, &night->base, err) ||
        !submit_open(&submission, night->client, &night->config.run, &night->plan, json_pack("{ss}", "kind", "run"),
                     err))
        return false;
    submit_cancel(&submission, reason);
    json_decref(night->tonight);
    if (!(night->tonight = follow_snapshot_placed(night->client, submission.run, err)))
        return false;
    start_comparison(night, reason);
    return archive_judge(night->client, night->arena, &night->comparison, err) && store(night, err);
}

/* Where it cannot be stored, or is not of the line whose name it bears, a scratch database lets it be told. */
static void record_failure(Night *night)
{
    Error err;

    if (!night->base.is_foreign && store_failure(night, night->config.run.place, &err))
        return;
    if (!night->base.is_foreign)
        log_warning("the night is not stored: %s", err.text);
    if (store_failure(night, (Place){.db = ":memory:"}, &err))
        return;
    client_close(night->client);
    night->client = NULL;
    start_comparison(night, night->failure.text);
    compare_judge(night->arena, &night->comparison, NULL);
}

/* A config that never worked has a mistake. In one that did, something has gone missing, and the night is incomplete.
 */
static bool is_callers_mistake(const Night *night)
{
    return night->base.is_mistaken ||
           (!night->base.standings.count && is_located_in(&night->failure, night->arena, night->config.run.config));
}

Night *night_hold(const NightlyConfig *config, const Error *mistake)
{
    Night *night = ARENA_NEW(config->run.arena, Night);

    *night = (Night){.config = *config, .arena = config->run.arena, .base.kept = json_array()};
    signals_catch();
    remove_reports(config);
    if (mistake)
        night->failure = *mistake;
    night->has_failed = mistake || !hold(night, &night->failure);
    if (night->has_failed)
        record_failure(night);
    if (night->has_failed && !mistake && !is_callers_mistake(night))
        night->failure.kind = ERROR_SYSTEM;
    return night;
}

const json_t *night_report(const Night *night)
{
    return night->comparison.report;
}

const Error *night_failure(const Night *night)
{
    return night->has_failed ? &night->failure : NULL;
}

static bool write_reports(const Night *night, Error *err)
{
    json_t *run = night->tonight ? json_incref(night->tonight) : json_object();
    bool ok = true;

    store_drop_places(json_object_get(run, "results"));
    json_object_set(run, "night", night->comparison.report);
    VEC_FOR_EACH (file, night->config.reports) {
        Text text = {0};
        format_write(file->format, run, &text);
        ok &= folder_make(path_folder(night->arena, file->path), err) &&
              file_write(file->path, text.data, text.length, FILE_PLAIN, err);
        text_free(&text);
    }
    json_decref(run);
    return ok;
}

/* A hook may take long, and a report that cannot be written keeps no notice back. */
bool night_publish(Night *night, Error *err)
{
    size_t left = 0;
    bool written = write_reports(night, err);

    return (!night->client || notify_deliver(night->client, &night->config, &left, err)) && written;
}

void night_close(Night *night)
{
    json_decref(night->comparison.report);
    json_decref(night->tonight);
    json_decref(night->base.kept);
    client_close(night->client);
    inputs_free(night->plan.inputs);
}

bool night_deliver(const NightlyConfig *config, size_t *left, Error *err)
{
    signals_catch();
    Client *client = client_open(config->run.place, err);
    bool ok = client && notify_deliver(client, config, left, err);

    client_close(client);
    return ok;
}
