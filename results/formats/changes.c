#include "results/formats/changes.h"

#include "results/formats/export.h"

#include <inttypes.h>
#include <math.h>

size_t changes_count_open(const json_t *report)
{
    const json_t *counts = json_object_get(report, "counts");

    return (size_t)(json_get_int(counts, outcome_names[OUTCOME_FAILED]) +
                    json_get_int(counts, outcome_names[OUTCOME_REGRESSED]));
}

static const char *settings_of(Arena *arena, const json_t *variant)
{
    Text name = {0};

    export_variant_name(variant, &name);
    return text_finish(&name, arena);
}

const char *change_variant(Arena *arena, const json_t *change)
{
    return arena_printf(arena, "%s/%s %s %s", json_get_string(change, "suite"), json_get_string(change, "case"),
                        settings_of(arena, change), json_get_string(change, "arch"));
}

const char *change_figure(Arena *arena, const json_t *change, const char *side)
{
    const char *metric = json_get_string(change, "metric");
    const json_t *figure = json_object_get(change, side);
    bool estimated = text_equal(json_get_text(change, "resources_from"), "estimate") &&
                     !text_equal(metric, "time_us") && !text_equal(metric, "compile_ms");

    if (!json_is_number(figure))
        return json_is_string(figure) ? json_string_value(figure) : "none";
    return arena_printf(arena, "%.*g%s", json_is_integer(figure) ? 15 : 5, json_number_value(figure),
                        estimated ? " (estimate)" : "");
}

static const char *change_commit(Arena *arena, const json_t *change)
{
    bool has_doubt = json_array_size(json_object_get(change, "suspects")) > 1;

    if (!json_get_text(change, "commit"))
        return "";
    return arena_printf(arena, "; from commit %.12s (%s)%s", json_get_text(change, "commit"),
                        json_get_string(change, "subject"),
                        has_doubt ? ", or one just before it that does not build" : "");
}

const char *change_remark(Arena *arena, const json_t *change, int64_t run)
{
    const json_t *repair = json_object_get(change, "repair");
    double ratio = json_get_figure(change, "remeasured_ratio");
    Text text = {0};

    if (!isnan(ratio))
        text_printf(&text, "%+.1f%% when measured again; ", (ratio - 1) * 100);
    else if (text_equal(json_get_text(change, "metric"), "time_us"))
        text_printf(&text, "%+.1f%%; ", (json_get_figure(change, "new") / json_get_figure(change, "old") - 1) * 100);
    text_add(&text, json_get_string(change, "rule"));
    if (json_get_int(change, "since") && json_get_int(change, "since") != run)
        text_printf(&text, "; known since run %" PRId64, json_get_int(change, "since"));
    if (json_get_bool(change, "carried") && !text_equal(json_get_text(change, "metric"), "variant"))
        text_add(&text, "; this run does not show that it is mended");
    text_add(&text, change_commit(arena, change));
    if (json_is_object(repair))
        text_printf(&text, "; won back by %s", settings_of(arena, repair));
    if (json_get_text(change, "accepted"))
        text_printf(&text, "; accepted: %s", json_get_string(change, "accepted"));
    return text_finish(&text, arena);
}

static const char *change_cause(Arena *arena, const json_t *change)
{
    return json_get_text(change, "cause") ? arena_printf(arena, ". Cause: %s", json_get_string(change, "cause")) : "";
}

const char *change_sentence(Arena *arena, const json_t *change)
{
    const char *stage = json_get_text(change, "stage");

    return arena_printf(arena, "%s (%s): %s from %s to %s%s%s (%s) [%s]%s", change_variant(arena, change),
                        json_get_string(change, "toolchain"), json_get_string(change, "metric"),
                        change_figure(arena, change, "old"), change_figure(arena, change, "new"), stage ? ", by " : "",
                        stage ? stage : "", change_remark(arena, change, json_get_int(change, "since")),
                        json_get_string(change, "id"), change_cause(arena, change));
}

const char *changes_headline(Arena *arena, const json_t *report)
{
    const char *joint = ":", *name = json_get_text(report, "name");
    bool has_run = json_get_int(report, "base") && !json_get_bool(report, "not_held");
    Text text = {0};

    if (name)
        text_printf(&text, "%s: %s. ", name, json_get_string(report, "verdict"));
    if (has_run)
        text_printf(&text, "Run %" PRId64 " to run %" PRId64, json_get_int(report, "base"),
                    json_get_int(report, "new"));
    else if (json_get_bool(report, "not_held"))
        text_add(&text, "The night could not do its work");
    else
        text_printf(&text, "Run %" PRId64 " is the first night", json_get_int(report, "new"));
    text_add(&text, name || verdict_read(report) != VERDICT_INCOMPLETE ? "" : " (incomplete)");
    for (const char *const *count = (const char *const[]){"compared", "helped", "hurt", "lost", "gained", NULL};
         has_run && *count; count++, joint = ",")
        text_printf(&text, "%s %" PRId64 " %s", joint, json_get_int(json_object_get(report, "summary"), *count),
                    *count);
    return text_finish(&text, arena);
}

const char *changes_counts(Arena *arena, const json_t *report)
{
    Strings parts = {0};

    for (OutcomeKind i = 1; i <= OUTCOME_COUNT; i++) {
        OutcomeKind kind = i % OUTCOME_COUNT;
        int64_t count = json_get_int(json_object_get(report, "counts"), outcome_names[kind]);
        if (count)
            VEC_PUSH(arena, parts,
                     arena_printf(arena, "%" PRId64 " %s", count, kind ? outcome_names[kind] : "not compared"));
    }
    return arena_printf(arena, "Variants: %s", parts.count ? strings_join(arena, parts, ", ") : "none");
}

static const char *describe_winner(Arena *arena, const json_t *winner)
{
    const json_t *best = json_object_get(winner, "best");
    double speedup = json_get_figure(winner, "speedup");
    const char *now = !json_is_object(best) ? "fails, as do its runners-up"
                      : isnan(speedup)
                          ? arena_printf(arena, "fails; %s is now the best", settings_of(arena, best))
                          : arena_printf(arena, "is beaten %.2fx%s by %s", speedup,
                                         text_equal(json_get_text(winner, "time_from"), "gpu") ? "" : " (estimate)",
                                         settings_of(arena, best));

    return arena_printf(arena, "tune %s/%s again: the winner of run %" PRId64 ", %s, %s",
                        json_get_string(winner, "suite"), json_get_string(winner, "case"),
                        json_get_int(winner, "search"), settings_of(arena, json_object_get(winner, "winner")), now);
}

static const char *variants(Arena *arena, int64_t count)
{
    return arena_printf(arena, "%" PRId64 " variant%s", count, count == 1 ? "" : "s");
}

static void list_variants(Arena *arena, const json_t *items, const char *title, size_t most, Strings *notes)
{
    for (size_t i = 0; i < MIN(json_array_size(items), most); i++) {
        const json_t *item = json_array_get(items, i);
        const char *reason = json_get_text(item, "reason");
        const char *why =
            reason && !text_equal(reason, "absent") ? arena_printf(arena, " (%s in the other run)", reason)
            : json_get_text(item, "warning")        ? arena_printf(arena, " (%s)", json_get_string(item, "warning"))
                                                    : "";
        VEC_PUSH(arena, *notes, arena_printf(arena, "%s: %s%s", title, change_variant(arena, item), why));
    }
    if (json_array_size(items) > most)
        VEC_PUSH(arena, *notes, arena_printf(arena, "%s: %zu more", title, json_array_size(items) - most));
}

static void list_slower_estimates(Arena *arena, const json_t *entries, size_t most, Strings *notes)
{
    for (size_t i = 0; i < MIN(json_array_size(entries), most); i++) {
        const json_t *entry = json_array_get(entries, i);
        double old = json_get_figure(entry, "old"), new = json_get_figure(entry, "new");
        VEC_PUSH(arena, *notes,
                 arena_printf(arena, "slower by its estimate: %s, from %.1f to %.1f us (%+.0f%%)%s%s",
                              change_variant(arena, entry), old, new, 100 * (new / old - 1),
                              change_commit(arena, entry), change_cause(arena, entry)));
    }
    if (json_array_size(entries) > most)
        VEC_PUSH(arena, *notes,
                 arena_printf(arena, "slower by its estimate: %zu more", json_array_size(entries) - most));
}

/* What a user can do about the gap with this reason, if it is one of a night. */
static const char *remedy_for(Arena *arena, const json_t *report, const char *reason)
{
    JSON_FOR_EACH (gap, json_object_get(report, "gaps")) {
        if (!json_get_text(gap, "id") || !text_equal(json_get_text(gap, "reason"), reason))
            continue;
        return json_get_text(gap, "accepted")
                   ? arena_printf(arena, "; accepted: %s", json_get_string(gap, "accepted"))
                   : arena_printf(arena, "; if it is to stay so, accept %s", json_get_string(gap, "id"));
    }
    return "";
}

Strings changes_notes(Arena *arena, const json_t *report, size_t most)
{
    const char *reason = json_get_text(report, "reason"), *why;
    json_t *left_out = json_object_get(report, "not_compared"), *pairs;
    Strings notes = {0};

    if (reason && !json_object_get(left_out, reason))
        VEC_PUSH(arena, notes, arena_printf(arena, "incomplete: %s%s", reason, remedy_for(arena, report, reason)));
    json_object_foreach (left_out, why, pairs)
        VEC_PUSH(arena, notes,
                 arena_printf(arena, "not compared for %s: %s%s", variants(arena, json_integer_value(pairs)), why,
                              remedy_for(arena, report, why)));
    if (json_get_int(report, "unchecked"))
        VEC_PUSH(arena, notes,
                 arena_printf(arena, "unchecked: nothing checked the outputs of %s; add an `expect` or a `reference`",
                              variants(arena, json_get_int(report, "unchecked"))));
    list_slower_estimates(arena, json_object_get(report, "slower_estimates"), most, &notes);
    list_variants(arena, json_object_get(report, "outputs_changed"), "outputs changed", most, &notes);
    list_variants(arena, json_object_get(report, "missing"), "missing", most, &notes);
    list_variants(arena, json_object_get(report, "added"), "added", most, &notes);
    JSON_FOR_EACH (winner, json_object_get(report, "winners"))
        if (!json_get_bool(winner, "still_best"))
            VEC_PUSH(arena, notes, describe_winner(arena, winner));
    return notes;
}
