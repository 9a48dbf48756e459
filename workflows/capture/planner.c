#include "workflows/capture/planner.h"

#include "common/base/signals.h"
#include "workflows/capture/guards.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* However small its share, a case gets the baseline and a few variants. */
enum { LEAST_BUDGET = 4, LEAST_SECONDS = 3, DEFAULT_SECONDS = 60, DIGEST_HALF = 16 };

static bool parse_digest(const char *text, Digest *digest)
{
    char high[DIGEST_HALF + 1];

    if (!text || strlen(text) != 2 * DIGEST_HALF)
        return false;
    snprintf(high, sizeof high, "%.16s", text);
    *digest = (Digest){.low = strtoull(text + DIGEST_HALF, NULL, 16), .high = strtoull(high, NULL, 16)};
    return text_equal(digest_name(*digest).text, text);
}

static bool has_unchecked_array(const Yaml *node)
{
    static const char *const lists[] = {"args", "buffers", "globals"};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const Yaml *list = yaml_get(node, lists[i]);
        for (size_t j = 0; list && j < list->items.count; j++)
            if (yaml_get(list->items.items[j], "file") && !yaml_get(list->items.items[j], "expect"))
                return true;
    }
    return false;
}

static bool read_case(const Case *c, TunedCase *tuned, Error *err)
{
    static const char *const keys[] = {"image", "code", "flags", "sm", "launches", "gpu_us", NULL};
    const Yaml *node = yaml_get(c->node, "captured");
    const char *image = NULL;
    double launches = 0;

    *tuned = (TunedCase){.name = c->name, .flags = "", .speedup = 1};
    if (!yaml_check_keys(node, "captured", keys, err) || !yaml_get_text(node, "image", &image, err) ||
        !yaml_get_text(node, "code", &tuned->code, err) || !yaml_get_text(node, "flags", &tuned->flags, err) ||
        !yaml_get_number(node, "launches", 0, 1e18, &launches, err) ||
        !yaml_get_number(node, "gpu_us", 0, DBL_MAX, &tuned->gpu_us, err))
        return false;
    tuned->launches = (uint64_t)launches;
    if (text_ends_with(c->kernel.source->text, ".cubin"))
        tuned->note = "it has no PTX, so it cannot be tuned";
    else if (has_unchecked_array(c->node))
        tuned->note = "not all of its outputs can be checked, so it is not tuned";
    return (tuned->code && parse_digest(image, &tuned->image)) ||
           yaml_error(err, node, "captured lacks its image or its code; capture the program again");
}

bool planner_list_cases(const RunRequest *request, TunedCases *cases, Error *err)
{
    Plan plan;
    bool ok = submit_prepare(request, &plan, err), are_captured = ok;

    for (size_t i = 0; ok && i < plan.suites.items[0]->cases.count; i++)
        are_captured &= yaml_get(plan.suites.items[0]->cases.items[i].node, "captured") != NULL;
    for (size_t i = 0; ok && are_captured && i < plan.suites.items[0]->cases.count; i++) {
        TunedCase tuned;
        ok = read_case(&plan.suites.items[0]->cases.items[i], &tuned, err);
        VEC_PUSH(request->arena, *cases, tuned);
    }
    inputs_free(plan.inputs);
    return ok;
}

/* The search is stored as one of this case alone, so that it can be resumed. */
static bool tune_case(const TuneRequest *whole, double share, TunedCase *tuned, PlannedList *winners, Error *err)
{
    TuneRequest request = *whole;
    Ranking ranking;

    request.run.selection.cases = (Strings){&tuned->name, 1, 1};
    request.settings.budget = (unsigned)fmax(round(share * whole->settings.budget), LEAST_BUDGET);
    if (!isfinite(request.settings.seconds) && !whole->settings.budget_is_chosen &&
        whole->settings.strategy != STRATEGY_EXHAUSTIVE)
        request.settings.seconds = DEFAULT_SECONDS;
    if (isfinite(request.settings.seconds))
        request.settings.seconds = fmax(share * request.settings.seconds, LEAST_SECONDS);
    request.kept = json_copy(whole->kept);
    json_object_set_new(request.kept, "case", json_strings(request.run.selection.cases));

    Tuner *tuner = tune_search(&request, err);
    bool ok =
        tuner && ranking_make(tuner, &ranking, err) &&
        (!tuner->cut_by || error_system(err, "the search was cut short, so no plan was written: %s", tuner->cut_by));
    if (ok && !text_equal(json_get_text(tuner_baseline_result(tuner), "status"), "pass"))
        tuned->note = arena_printf(whole->run.arena, "the original does not pass here: %s",
                                   json_get_string(tuner_baseline_result(tuner), "message"));
    else if (ok)
        ok = finalists_choose(tuner, &ranking, tuned, winners, err);
    tune_close(tuner);
    json_decref(request.kept);
    return ok && (!signals_stop_request() || error_system(err, "interrupted, so no plan was written"));
}

/* Whether its kernel spends more time in another grid with this block. A capture lists the longest first. */
static bool is_outweighed(TunedCases cases, const TunedCase *tuned)
{
    for (const TunedCase *earlier = cases.items; earlier < tuned; earlier++)
        if (text_equal(earlier->code, tuned->code) && dim3_equal(earlier->block, tuned->block))
            return true;
    return false;
}

/* A general winner would otherwise take the launches that a later one was made for. */
static PlannedList specialised_first(Arena *arena, PlannedList winners)
{
    PlannedList ordered = {0};

    for (int general = 0; general <= 1; general++)
        VEC_FOR_EACH (winner, winners)
            if (guards_are_general(winner) == general)
                VEC_PUSH(arena, ordered, *winner);
    return ordered;
}

bool planner_tune(const TuneRequest *request, TunedCases cases, const char *plan, Error *err)
{
    Arena *arena = request->run.arena;
    PlannedList winners = {0};
    double total_us = DBL_MIN;

    if (!plan_file_check_place(arena, plan, err))
        return false;
    VEC_FOR_EACH (tuned, cases)
        total_us += tuned->note ? 0 : tuned->gpu_us;
    VEC_FOR_EACH (tuned, cases) {
        size_t first = winners.count;
        if (!tuned->note && !tune_case(request, tuned->gpu_us / total_us, tuned, &winners, err))
            return false;
        /* What wins in a minor grid may lose in the one that matters. */
        for (size_t i = first; i < winners.count && is_outweighed(cases, tuned); i++)
            winners.items[i].head.takes_any_grid = false;
    }
    return plan_file_write(plan, specialised_first(arena, winners), err);
}
