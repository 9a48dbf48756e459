#include "results/formats/markdown.h"

#include "common/base/printable.h"
#include "results/formats/changes.h"
#include "results/formats/export.h"
#include "results/formats/formats.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* GitHub takes comments of up to 65,536 characters. No row or note starts beyond its budget, and after the last
 * budget there is room for the longest that one can be. */
enum { MOST_ROWS = 80, MOST_NOTES = 10, LONGEST_CELL = 300, ROWS_BUDGET_BYTES = 40000, NOTES_BUDGET_BYTES = 60000 };

typedef struct {
    size_t shown, left_out;
} Rows;

/* An @ would notify somebody even behind a backslash, so an invisible joiner follows it. */
static void add_text(Text *out, const char *text)
{
    const char *c = text;
    size_t start = out->length;

    for (; *c && (c - text < LONGEST_CELL || (*c & 0xc0) == 0x80); c++) {
        bool within_word = *c == '_' && c > text && isalnum((unsigned char)c[-1]) && isalnum((unsigned char)c[1]);
        text_add(out, strchr("\\`*_[]<>|&#~!$", *c) && !within_word ? "\\" : "");
        text_add_bytes(out, (unsigned char)*c < ' ' ? " " : c, 1);
        text_add(out, *c == '@' ? "&#8288;" : "");
    }
    text_add(out, *c ? "..." : "");
    printable_replace(out->data + start, "", '?');
    out->length = start + strlen(out->data + start);
}

static void add_row(Text *out, const char *const *cells)
{
    for (; *cells; cells++) {
        text_add(out, "| ");
        add_text(out, *cells);
        text_add(out, " ");
    }
    text_add(out, "|\n");
}

/* Counts the row as shown or as left out. */
static bool has_room(const Text *out, Rows *rows)
{
    bool fits = rows->shown < MOST_ROWS && out->length < ROWS_BUDGET_BYTES;

    *(fits ? &rows->shown : &rows->left_out) += 1;
    return fits;
}

static void add_rest(Text *out, Rows rows)
{
    if (rows.left_out)
        text_printf(out, "\nand %zu more\n", rows.left_out);
}

static void add_changes(Arena *arena, Text *out, const json_t *report, const char *verdict, const char *heading)
{
    bool has_causes = json_get_text(report, "name") && text_equal(verdict, "regression");
    Rows rows = {0};

    JSON_FOR_EACH (change, json_object_get(report, "changes")) {
        if (!text_equal(json_get_text(change, "verdict"), verdict))
            continue;
        if (!rows.shown && !rows.left_out)
            text_printf(out,
                        "\n#### %s\n\n| Variant | Toolchain | Metric | Old | New | Stage | Rule | Id "
                        "|%s\n|---|---|---|--:|--:|---|---|---|%s\n",
                        heading, has_causes ? " Cause |" : "", has_causes ? "---|" : "");
        if (has_room(out, &rows))
            add_row(out, (const char *[]){change_variant(arena, change), json_get_string(change, "toolchain"),
                                          json_get_string(change, "metric"), change_figure(arena, change, "old"),
                                          change_figure(arena, change, "new"), json_get_string(change, "stage"),
                                          change_remark(arena, change, json_get_int(report, "new")),
                                          json_get_string(change, "id"),
                                          has_causes ? json_get_string(change, "cause") : NULL, NULL});
    }
    add_rest(out, rows);
}

void markdown_changes(const json_t *report, Text *out)
{
    Arena *arena = arena_new();
    Strings notes = changes_notes(arena, report, MOST_NOTES);
    size_t open = changes_count_open(report);

    text_printf(out, "### kfarm: %s%s regression%s\n\n",
                verdict_read(report) == VERDICT_INCOMPLETE ? "incomplete, with " : "",
                open ? arena_printf(arena, "%zu", open) : "no", open > 1 ? "s" : "");
    add_text(out, changes_headline(arena, report));
    text_printf(out, "\n\n%s\n", changes_counts(arena, report));
    add_changes(arena, out, report, "regression", "Regressions");
    add_changes(arena, out, report, "improvement", "Improvements");
    text_add(out, notes.count ? "\n" : "");
    VEC_FOR_EACH (note, notes) {
        if (out->length >= NOTES_BUDGET_BYTES)
            break;
        text_add(out, "- ");
        add_text(out, *note);
        text_add(out, "\n");
    }
    arena_free(arena);
}

static const char *cell_of(Arena *arena, const json_t *result, const char *field, const char *origin)
{
    double figure = json_get_figure(result, field);
    bool estimated =
        text_equal(json_get_text(result, origin), "estimate") || text_equal(json_get_text(result, origin), "model");

    return isnan(figure) ? "" : arena_printf(arena, "%.6g%s", figure, estimated ? " (estimate)" : "");
}

static void add_result(Arena *arena, Text *out, const json_t *result, bool failed)
{
    add_row(out,
            (const char *[]){change_variant(arena, result), json_get_string(result, "toolchain"),
                             json_get_string(result, "status"), cell_of(arena, result, "registers", "resources_from"),
                             cell_of(arena, result, "spill_stores", "resources_from"),
                             cell_of(arena, result, "shared_bytes", "resources_from"),
                             cell_of(arena, result, "time_us", "time_from"), export_rates(arena, result),
                             failed ? json_get_string(result, "message") : "", NULL});
}

void markdown_export(const json_t *run, Text *out)
{
    if (json_object_get(run, "night")) {
        markdown_changes(json_object_get(run, "night"), out);
        return;
    }
    Arena *arena = arena_new();
    Verdict verdict = format_verdict(arena, run);
    Rows rows = {0};

    text_printf(out, "### kfarm run %" PRId64 " ", json_get_int(run, "run"));
    add_text(out, json_get_string(run, "label"));
    text_printf(
        out,
        "\n\n%" PRId64 " variant%s, %" PRId64 " failed%s.\n\n"
        "| Variant | Toolchain | Status | Registers | Spill stores | Shared bytes | Time (us) | Rates | Message |\n"
        "|---|---|---|--:|--:|--:|--:|---|---|\n",
        json_get_int(run, "total"), json_get_int(run, "total") == 1 ? "" : "s", (int64_t)verdict.counts[OUTCOME_FAILED],
        verdict.kind == VERDICT_INCOMPLETE ? "; incomplete" : "");
    for (int failures = 1; failures >= 0; failures--)
        VEC_FOR_EACH (outcome, verdict.outcomes)
            if ((outcome->kind == OUTCOME_FAILED) == failures && has_room(out, &rows))
                add_result(arena, out, outcome->result->json, failures);
    add_rest(out, rows);
    arena_free(arena);
}
