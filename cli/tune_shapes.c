#include "cli/tune_shapes.h"

#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "cli/tables/search.h"
#include "cli/tune_options.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/signals.h"
#include "plan/search/trials.h"
#include "plan/suite/shapes.h"
#include "results/formats/export.h"
#include "workflows/shapes/table.h"
#include "workflows/tune/tune.h"
#include "workflows/tune/winner.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LATER_SHAPES_SHARE = 2, LEAST_BUDGET = 8, LEAST_CHOSEN_BUDGET = 4 };

/* What the searches so far leave to the next. */
typedef struct {
    json_t *searches;     /* their summaries, each at its shape's place among the names, or null */
    json_t *other_shapes; /* as Settings has them */
    size_t shapes_left, trials_left;
} Progress;

Strings tune_shapes_selected(const Options *options)
{
    Arena *arena = options->arena;
    RunRequest request;
    Suites suites = {0};
    Strings names = {0};
    Error unused; /* the plain search meets it again */

    if (!request_read(options, &request, &unused) ||
        !plan_load(arena, request.suites, &request.selection, &suites, &unused))
        return names;
    VEC_FOR_EACH (c, suites.items[0]->cases) {
        const char *written = shapes_case_name(arena, c->name);
        if (!written || (names.count && !text_equal(written, shapes_case_name(arena, names.items[0]))))
            return (Strings){0};
        VEC_PUSH(arena, names, c->name);
    }
    return names.count > 1 ? names : (Strings){0};
}

/* The later shapes learn from the earlier, so together they get only twice what the first one used. */
static void share_budget(Settings *settings, const Progress *progress, size_t later_shapes)
{
    size_t least = settings->budget_is_chosen ? LEAST_CHOSEN_BUDGET : LEAST_BUDGET;

    if (settings->strategy == STRATEGY_EXHAUSTIVE || !settings->warm_start)
        return;
    settings->budget = (unsigned)MIN(settings->budget, MAX(least, progress->trials_left / progress->shapes_left));
    settings->seconds *= MIN(1, (double)LATER_SHAPES_SHARE / (double)later_shapes);
    settings->other_shapes = progress->other_shapes;
}

/* The largest comes first: its times tell the variants apart best, where a small one's are mostly the launch. The
 * caller frees them. */
static size_t *order_shapes(Arena *arena, Strings names)
{
    double *smallness = ARENA_ARRAY(arena, double, names.count);

    for (size_t i = 0; i < names.count; i++) {
        json_t *sizes = shapes_sizes(arena, names.items[i]), *size;
        const char *name;
        json_object_foreach (sizes, name, size)
            smallness[i] -= log2(fmax(json_number_value(size), 0.5));
        json_decref(sizes);
    }
    return trials_order(smallness, names.count);
}

static bool export_shape(const Options *options, Tuner *tuner, const Ranking *ranking, json_t *summary, Error *err)
{
    const char *table = option_text(options, OPTION_EXPORT), *own = strrchr(option_text(options, OPTION_CASE), '@') + 1;

    if (!table)
        return true;
    const char *folder = path_join(options->arena, table, own);
    json_set_text(summary, "folder", own);
    shape_table_remove(options->arena, table);
    return folder_make(folder, err) && winner_export(tuner, ranking, folder, err);
}

static int conclude(const Options *options, Tuner *tuner, json_t *searches, size_t place, Error *err)
{
    const char *name = option_text(options, OPTION_CASE);
    Ranking ranking;

    if (!ranking_make(tuner, &ranking, err))
        return EXIT_WITH_ERROR;
    json_t *summary = summary_json(tuner, &ranking);
    const char *warning = json_get_text(json_object_get(summary, "best"), "warning");
    VerdictKind verdict = ranking_verdict(tuner, &ranking);

    json_object_set_new(summary, "shape", shapes_sizes(options->arena, name));
    json_set_text(summary, "case", name);
    json_set_text(summary, "folder", NULL);
    json_array_set_new(searches, place, summary);
    if (warning)
        log_warning("%s: %s", name, warning);
    if (tuner->cut_by)
        log_warning("%s is incomplete: %s; `kfarm tune --resume %" PRId64 "` goes on with that shape", name,
                    tuner->cut_by, tuner->submission.run);
    else if (verdict != VERDICT_CLEAN)
        log_warning("%s has no winner; `kfarm export %" PRId64 "` gives its trials", name, tuner->submission.run);
    return verdict != VERDICT_CLEAN                               ? exit_status_of(verdict)
           : export_shape(options, tuner, &ranking, summary, err) ? EXIT_FINE
                                                                  : EXIT_WITH_ERROR;
}

static void note_search(Progress *progress, const Tuner *tuner)
{
    size_t trials = json_object_size(tuner->asked);

    progress->trials_left = json_array_size(progress->other_shapes)
                                ? progress->trials_left - MIN(trials, progress->trials_left)
                                : LATER_SHAPES_SHARE * trials;
    json_array_append_new(progress->other_shapes,
                          json_pack("{sOsO}", "shape", tuner->settings.shape, "results", tuner->results));
}

static int search_shape(const Options *given, Strings names, size_t place, Progress *progress, Error *err)
{
    Options options = *given;
    TuneRequest request = {0};

    options.values[OPTION_CASE] = (Strings){&names.items[place], 1, 1};
    if (!settings_read(&options, &request.settings, err) || !request_read(&options, &request.run, err))
        return EXIT_WITH_ERROR;
    if (progress->shapes_left < names.count)
        share_budget(&request.settings, progress, names.count - 1);
    request.settings.shape = shapes_sizes(options.arena, names.items[place]);
    request.kept = settings_save(&options);
    Tuner *tuner = tune_search(&request, err);
    int status = tuner ? conclude(&options, tuner, progress->searches, place, err) : EXIT_WITH_ERROR;
    if (tuner)
        note_search(progress, tuner);
    tune_close(tuner);
    json_decref(request.kept);
    json_decref(request.settings.shape);
    return status;
}

/* Gives the summaries of those that were searched, in the order of the names. */
static json_t *search_shapes(const Options *options, Strings names, int *status, Error *err)
{
    Progress progress = {json_array(), json_array(), names.count, 0};
    size_t *order = order_shapes(options->arena, names);

    for (size_t i = 0; i < names.count; i++)
        json_array_append_new(progress.searches, json_null());
    for (; progress.shapes_left && (*status == EXIT_FINE || *status == EXIT_VARIANT_FAILED) && !signals_stop_request();
         progress.shapes_left--) {
        int own = search_shape(options, names, order[names.count - progress.shapes_left], &progress, err);
        *status = own == EXIT_FINE ? *status : own;
    }
    *status = progress.shapes_left && *status != EXIT_WITH_ERROR ? EXIT_INCOMPLETE : *status;
    for (size_t i = names.count; i-- > 0;)
        if (json_is_null(json_array_get(progress.searches, i)))
            json_array_remove(progress.searches, i);
    json_decref(progress.other_shapes);
    free(order);
    return progress.searches;
}

static void print_winners(Arena *arena, const json_t *searches)
{
    static const char *const headings[] = {"case",   ">run", ">trials", ">time us", ">vs baseline", "checked against",
                                           "winner", NULL};
    Table table = {.arena = arena, .headings = headings};

    JSON_FOR_EACH (search, searches) {
        const json_t *best = json_object_get(search, "best");
        const char *mark = text_equal(json_get_text(best, "time_from"), "model") ? "~" : "";
        double time_us = json_get_figure(best, "time_us"),
               ratio = json_get_figure(json_object_get(search, "speedup"), "ratio");
        Text name = {0};
        if (json_is_object(best))
            export_variant_name(best, &name);
        table_add(&table, json_get_string(search, "case"));
        table_add(&table, arena_printf(arena, "%" PRId64, json_get_int(search, "run")));
        table_add(&table, arena_printf(arena, "%" PRId64, json_get_int(search, "evaluations")));
        table_add(&table, isnan(time_us) ? "" : arena_printf(arena, "%s%.2f", mark, time_us));
        table_add(&table, isnan(ratio) ? "" : arena_printf(arena, "%s%.2fx", mark, ratio));
        table_add(&table, json_get_text(best, "checked_against") ? json_get_text(best, "checked_against") : "nothing");
        table_add(&table, name.length ? text_finish(&name, arena) : "none");
    }
    table_print(&table);
}

int tune_shapes(const Options *options, Strings names, Error *err)
{
    const char *folder = option_text(options, OPTION_EXPORT);
    int status = !folder || folder_make(folder, err) ? EXIT_FINE : EXIT_WITH_ERROR;
    json_t *searches = search_shapes(options, names, &status, err);

    if (status == EXIT_FINE && folder && !shape_table_write(options->arena, searches, folder, err))
        status = EXIT_WITH_ERROR;
    if (!option_text(options, OPTION_JSON) && json_array_size(searches)) {
        print_winners(options->arena, searches);
    } else if (status != EXIT_WITH_ERROR && option_text(options, OPTION_JSON)) {
        json_t *answer = json_pack("{sbsO}", "complete", status != EXIT_INCOMPLETE, "shapes", searches);
        output_json(answer);
        json_decref(answer);
    }
    json_decref(searches);
    return status;
}
