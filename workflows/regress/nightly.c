#include "workflows/regress/nightly.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "results/formats/changes.h"
#include "results/formats/formats.h"
#include "results/judge/ledger.h"
#include "results/store/store.h"
#include "workflows/regress/acceptances.h"
#include "workflows/regress/base.h"
#include "workflows/regress/blame.h"
#include "workflows/regress/notify.h"
#include "workflows/regress/repair.h"
#include "workflows/regress/second_look.h"
#include "workflows/regress/winners.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/run.h"
#include "workflows/runs/submit.h"

/* A night is stored in pieces of so many changes, or a hundred times as many standards, that each fits a request. */
enum { PIECE = 2000, STANDARDS_PER_CHANGE = 100, MOST_LISTED = 10000 };

struct Night {
    NightlyConfig config;
    const RunRequest *request;
    Client *client;
    Plan plan;
    Base base;
    json_t *tonight, *old;
    json_t *previous; /* {"report", "standards", "results"} of the line's last night */
    Comparison comparison;
};

static bool run_matrix(Night *night, Error *err)
{
    const RunRequest *request = night->request;
    const char *summary;

    if (!submit_prepare(request, &night->plan, err))
        return false;
    signals_catch();
    if (!(night->client = client_start(request, err)) ||
        !base_choose(night->client, &night->config, night->plan.suites.items[0]->folder, &night->base, err))
        return false;
    int64_t run = run_submit(night->client, request, &night->plan, &summary, err);
    night->tonight = run ? follow_to_end_placed(night->client, run, true, request->watcher, err) : NULL;
    return night->tonight && (!signals_stop_request() || error_system(err, "interrupted; the night was not judged"));
}

static bool fetch_standards(Night *night, Error *err)
{
    night->previous = client_get(night->client, "nights", json_pack("{so}", "line", json_text(night->base.line)), err);
    int64_t run = night->base.pinned ? night->base.pinned : json_get_int(night->previous, "run");

    if (!night->previous || (run && !(night->old = follow_snapshot_placed(night->client, run, err))))
        return false;
    ledger_attach_standards(night->old, night->previous);
    return true;
}

/* A gap in last night's results was filled from earlier ones; a gap in a pinned run stays one. */
static void start_comparison(Night *night)
{
    Comparison *comparison = &night->comparison;

    *comparison = compare_start(night->request->arena, &night->config.rules, night->old, night->tonight);
    comparison->new_failures_count = true;
    if (!night->base.pinned)
        json_set_bool(comparison->report, "complete", json_get_bool(night->tonight, "complete"));
}

static bool explain(Night *night, Inquiry *inquiry, Error *err)
{
    const Comparison *comparison = &night->comparison;

    if (!blame_changes(inquiry, comparison, err) || !repair_changes(inquiry, comparison, night->config.repairs, err))
        return false;
    json_t *winners = night->config.checks_winners ? winners_check(inquiry, &comparison->rules, err) : json_array();
    return json_object_set_new(comparison->report, "winners", winners) == 0;
}

static bool judge(Night *night, Error *err)
{
    Comparison *comparison = &night->comparison;
    Arena *arena = night->request->arena;
    Inquiry inquiry;

    start_comparison(night);
    inquiry_open(&inquiry, night->client, night->request, &night->plan);
    bool ok = second_look(&inquiry, comparison, err);
    if (ok) {
        compare_judge(arena, comparison);
        ledger_carry_over(arena, comparison, json_object_get(night->previous, "report"));
        ok = acceptances_mark(night->client, comparison, err);
    }
    /* A verdict is worth having even without its explanation. */
    if (ok && !explain(night, &inquiry, err))
        log_warning("the search for stages and repairs was cut short: %s", err->text);
    inquiry_close(&inquiry);
    json_set_text(comparison->report, "name", night->config.name);
    json_set_text(comparison->report, "verdict",
                  !json_get_bool(comparison->report, "complete") ? "incomplete"
                  : changes_count_open(comparison->report)       ? "regressed"
                                                                 : "clean");
    if (!night->old)
        json_array_clear(json_object_get(comparison->report, "added"));
    return ok;
}

static json_t *slice(const json_t *array, size_t first, size_t count)
{
    json_t *part = json_array();

    for (size_t i = first; i < MIN(first + count, json_array_size(array)); i++)
        json_array_append(part, json_array_get(array, i));
    return part;
}

static bool post_night(const Night *night, json_t *piece, Error *err)
{
    return submit_post(night->client, json_get_int(night->tonight, "run"), "night", piece, err);
}

/* The last piece makes it a night. */
static bool store_night(const Night *night, Error *err)
{
    json_t *whole = night->comparison.report, *changes = json_object_get(whole, "changes");
    json_t *standards = night->base.pinned ? json_array() : ledger_standards(&night->comparison);
    bool ok = true;

    for (size_t at = 0; ok && (at < json_array_size(changes) || at * STANDARDS_PER_CHANGE < json_array_size(standards));
         at += PIECE)
        ok =
            post_night(night,
                       json_pack("{sIsoso}", "first", (json_int_t)at, "changes", slice(changes, at, PIECE), "standards",
                                 slice(standards, at * STANDARDS_PER_CHANGE, (size_t)PIECE * STANDARDS_PER_CHANGE)),
                       err);
    json_decref(standards);
    json_t *report = json_copy(whole);
    json_object_del(report, "changes");
    for (const char *const *list = (const char *const[]){"missing", "added", NULL}; *list; list++)
        json_object_set_new(report, *list, slice(json_object_get(whole, *list), 0, MOST_LISTED));
    ok = ok && post_night(night,
                          json_pack("{sosOso}", "line", json_text(night->base.line), "report", report, "notices",
                                    notify_compose(&night->config, whole, json_object_get(night->previous, "report"))),
                          err);
    json_decref(report);
    return ok;
}

static bool write_reports(const Night *night, Error *err)
{
    bool ok = true;

    JSON_FOR_EACH (result, json_object_get(night->tonight, "results")) {
        json_object_del(result, "remeasured");
        json_object_del(result, "unsettled");
    }
    store_drop_places(json_object_get(night->tonight, "results"));
    json_object_set(night->tonight, "night", night->comparison.report);
    VEC_FOR_EACH (file, night->config.reports) {
        Text text = {0};
        format_write(file->format, night->tonight, &text);
        ok = ok && folder_make(path_folder(night->request->arena, file->path), err) &&
             file_write(file->path, text.data, text.length, FILE_PLAIN, err);
        text_free(&text);
    }
    return ok;
}

Night *night_hold(const NightlyConfig *config, Error *err)
{
    Night *night = ARENA_NEW(config->run.arena, Night);

    *night = (Night){.config = *config, .request = &night->config.run};
    if (run_matrix(night, err) && fetch_standards(night, err) && judge(night, err) && store_night(night, err))
        return night;
    night_close(night);
    return NULL;
}

const json_t *night_report(const Night *night)
{
    return night->comparison.report;
}

bool night_publish(Night *night, Error *err)
{
    size_t left = 0;

    return notify_deliver(night->client, &night->config, &left, err) && write_reports(night, err);
}

void night_close(Night *night)
{
    if (!night)
        return;
    json_decref(night->comparison.report);
    json_decref(night->tonight);
    json_decref(night->old);
    json_decref(night->previous);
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
