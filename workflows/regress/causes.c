#include "workflows/regress/causes.h"

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/words.h"
#include "workflows/explain/explain.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* So that one kernel cannot spend the whole budget. */
#define MOST_SECONDS_EACH 10.0
enum { KEPT_CAUSES = 3, LONGEST_MESSAGE = 240 };

typedef struct {
    Client *client;
    const RunRequest *request;
    double seconds, deadline;
    json_t *known; /* by the two results' ids: the fields that were set */
} Explainer;

static json_t *sentence_alone(const char *sentence)
{
    return json_pack("{sos[]}", "cause", json_text(sentence), "causes");
}

static const char *sentence_of(Arena *arena, const Explanation *found, bool is_of_time)
{
    const json_t *first = found->is_faster ? NULL : json_array_get(found->causes, 0);
    double share = json_get_figure(first, "share");

    if (!first)
        return found->notes.count && (is_of_time || found->is_cut_short)
                   ? strings_join(arena, found->notes, " ")
                   : arena_printf(arena, "%s%s%s",
                                  is_of_time ? "No cause of the slowdown was found."
                                             : "kfarm sees no sign that this slows the kernel.",
                                  found->summary ? " " : "", found->summary ?: "");
    if (share > 0)
        return arena_printf(arena, "%s; an estimated %.0f%% of the slowdown", json_get_string(first, "message"),
                            100 * share);
    return arena_printf(arena, "%s%s%s", json_get_string(first, "message"), found->summary ? ". " : "",
                        found->summary ?: "");
}

static json_t *explain_pair(const Explainer *explainer, const Change *change, double seconds)
{
    Arena *arena = arena_new();
    Explanation found = explain(arena, &(ExplainRequest){.client = explainer->client,
                                                         .old = change->old->json,
                                                         .new = change->new->json,
                                                         .suites = explainer->request->suites,
                                                         .device_file = explainer->request->job.device_file,
                                                         .names_figures = change->metric != METRIC_TIME_US,
                                                         .seconds = seconds});
    json_t *fields = sentence_alone(sentence_of(arena, &found, change->metric == METRIC_TIME_US));

    for (size_t i = 0; !found.is_faster && i < MIN(json_array_size(found.causes), KEPT_CAUSES); i++)
        json_array_append(json_object_get(fields, "causes"), json_array_get(found.causes, i));
    json_decref(found.causes);
    arena_free(arena);
    return fields;
}

static json_t *put_off(const Explainer *explainer, const Change *change)
{
    Arena *arena = explainer->request->arena;
    const char *name = change->new->case_name ?: "";

    return sentence_alone(arena_printf(
        arena,
        "Not explained within the night's %g s (explain_seconds); run kfarm explain %" PRId64 " %" PRId64 " --case %s",
        explainer->seconds, change->old->run, change->new->run, words_join(arena, (Strings){&name, 1, 1})));
}

/* A variant's spills, stack and time often regress together, and have one explanation. */
static json_t *explain_once(const Explainer *explainer, const Change *change)
{
    const char *key = arena_printf(explainer->request->arena, "%" PRId64 " %" PRId64, change->old->id, change->new->id);
    double left = explainer->deadline - clock_seconds();

    if (!json_object_get(explainer->known, key))
        json_object_set_new(explainer->known, key,
                            left > 0 && !signals_stop_request()
                                ? explain_pair(explainer, change, fmin(left, MOST_SECONDS_EACH))
                                : put_off(explainer, change));
    return json_deep_copy(json_object_get(explainer->known, key));
}

/* A compiler's first error may come after its warnings. */
static const char *gist_of(Arena *arena, const char *message)
{
    const char *line = strstr(message, "error") ?: message;

    while (line > message && line[-1] != '\n')
        line--;
    size_t length = MIN(strcspn(line, "\n"), LONGEST_MESSAGE);
    while (length && (line[length] & 0xc0) == 0x80)
        length--;
    return arena_copy(arena, line, length);
}

static const char *sentence_from_results(Arena *arena, const Change *change)
{
    const Result *old = change->old, *new = change->new;

    if (change->metric == METRIC_COMPILE_MS && new->code_bytes > old->code_bytes)
        return arena_printf(arena, "the code grew from %.0f to %.0f bytes", old->code_bytes, new->code_bytes);
    if (change->metric == METRIC_COMPILE_MS)
        return "No cause was found: the code did not grow.";
    if (change->metric == METRIC_VARIANT)
        return "the case's params or flags changed";
    if (change->metric == METRIC_CHECK && !new->message)
        return arena_printf(arena, "its outputs are now checked against the %s", new->checked_against ?: "nothing");
    return new->message ? gist_of(arena, new->message) : status_name(new->status);
}

static void add_cause(const Explainer *explainer, const Change *change)
{
    bool is_of_speed =
        metric_is_resource(change->metric) || change->metric == METRIC_TIME_US || change->metric == METRIC_PTXAS_NOTES;

    if (json_get_text(change->json, "cause") || text_equal(json_get_text(change->json, "verdict"), "improvement"))
        return;
    json_object_update_new(change->json,
                           is_of_speed && change->old
                               ? explain_once(explainer, change)
                               : sentence_alone(sentence_from_results(explainer->request->arena, change)));
}

void causes_add(Client *client, const RunRequest *request, const Comparison *comparison, double seconds)
{
    Explainer explainer = {client, request, seconds, clock_seconds() + seconds, json_object()};

    VEC_FOR_EACH (change, comparison->changes)
        if (change->metric == METRIC_TIME_US)
            add_cause(&explainer, change);
    VEC_FOR_EACH (change, comparison->changes)
        add_cause(&explainer, change);
    VEC_FOR_EACH (change, comparison->slower_estimates)
        add_cause(&explainer, change);
    json_decref(explainer.known);
}
