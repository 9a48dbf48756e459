#include "results/formats/changes.h"

#include "results/formats/export.h"

#include <inttypes.h>
#include <math.h>

size_t changes_count_open(const json_t *report)
{
    size_t open = 0;

    JSON_FOR_EACH (change, json_object_get(report, "changes"))
        open += change_is_open(change);
    return open;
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
    bool estimated = text_equal(json_get_text(change, "resources_from"), "estimate") && !text_equal(metric, "status") &&
                     !text_equal(metric, "time_us") && !text_equal(metric, "compile_ms");

    if (!json_is_number(figure))
        return json_is_string(figure) ? json_string_value(figure) : "none";
    return arena_printf(arena, "%.*g%s", json_is_integer(figure) ? 15 : 5, json_number_value(figure),
                        estimated ? " (estimate)" : "");
}

const char *change_remark(Arena *arena, const json_t *change, int64_t run)
{
    const json_t *repair = json_object_get(change, "repair");
    double ratio = json_get_figure(change, "remeasured_ratio");
    Text text = {0};

    text_add(&text, json_get_string(change, "rule"));
    if (!isnan(ratio))
        text_printf(&text, "; %+.1f%% when measured again", (ratio - 1) * 100);
    if (json_get_int(change, "since") && json_get_int(change, "since") != run)
        text_printf(&text, "; known since run %" PRId64, json_get_int(change, "since"));
    if (json_is_object(repair))
        text_printf(&text, "; won back by %s", settings_of(arena, repair));
    if (json_get_text(change, "accepted"))
        text_printf(&text, "; accepted: %s", json_get_string(change, "accepted"));
    return text_finish(&text, arena);
}

const char *change_sentence(Arena *arena, const json_t *change)
{
    const char *stage = json_get_text(change, "stage");

    return arena_printf(arena, "%s (%s): %s from %s to %s%s%s (%s) [%s]", change_variant(arena, change),
                        json_get_string(change, "toolchain"), json_get_string(change, "metric"),
                        change_figure(arena, change, "old"), change_figure(arena, change, "new"), stage ? ", by " : "",
                        stage ? stage : "", change_remark(arena, change, json_get_int(change, "since")),
                        json_get_string(change, "id"));
}

const char *changes_headline(Arena *arena, const json_t *report)
{
    const char *joint = ":";
    Text text = {0};

    if (json_get_text(report, "verdict"))
        text_printf(&text, "%s: %s. ", json_get_string(report, "name"), json_get_string(report, "verdict"));
    if (json_get_int(report, "base"))
        text_printf(&text, "Run %" PRId64 " to run %" PRId64, json_get_int(report, "base"),
                    json_get_int(report, "new"));
    else
        text_printf(&text, "Run %" PRId64 " is the first night", json_get_int(report, "new"));
    if (!json_get_int(report, "base") && json_get_text(report, "verdict"))
        return text_finish(&text, arena);
    text_add(&text, json_get_bool(report, "complete") || json_get_text(report, "verdict") ? "" : " (incomplete)");
    for (const char *const *name = (const char *const[]){"compared", "helped", "hurt", "lost", "gained", NULL}; *name;
         name++, joint = ",")
        text_printf(&text, "%s %" PRId64 " %s", joint, json_get_int(json_object_get(report, "summary"), *name), *name);
    return text_finish(&text, arena);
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

Strings changes_notes(Arena *arena, const json_t *report, size_t most)
{
    Strings notes = {0};
    const char *why;
    json_t *pairs;

    for (const char *const *list = (const char *const[]){"missing", "added", NULL}; *list; list++) {
        const json_t *items = json_object_get(report, *list);
        for (size_t i = 0; i < MIN(json_array_size(items), most); i++)
            VEC_PUSH(arena, notes,
                     arena_printf(arena, "%s: %s (%s in the other run)", *list,
                                  change_variant(arena, json_array_get(items, i)),
                                  json_get_string(json_array_get(items, i), "reason")));
        if (json_array_size(items) > most)
            VEC_PUSH(arena, notes, arena_printf(arena, "%s: %zu more", *list, json_array_size(items) - most));
    }
    json_object_foreach (json_object_get(report, "not_compared"), why, pairs)
        VEC_PUSH(arena, notes,
                 arena_printf(arena, "not compared for %lld variants: %s", (long long)json_integer_value(pairs), why));
    JSON_FOR_EACH (winner, json_object_get(report, "winners"))
        if (!json_get_bool(winner, "still_best"))
            VEC_PUSH(arena, notes, describe_winner(arena, winner));
    return notes;
}
