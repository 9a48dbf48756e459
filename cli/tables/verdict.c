#include "cli/tables/verdict.h"

#include "cli/command.h"
#include "cli/tables/output.h"
#include "results/formats/changes.h"
#include "results/formats/markdown.h"

enum { MOST_LISTED = 50 };

typedef enum { STYLE_TABLE, STYLE_MARKDOWN, STYLE_JSON } Style;
static const char *const style_names[] = {"table", "markdown", "json", NULL};

static bool has_several_toolchains(const json_t *changes)
{
    JSON_FOR_EACH (change, changes)
        if (!json_equal(json_object_get(change, "toolchain"), json_object_get(json_array_get(changes, 0), "toolchain")))
            return true;
    return false;
}

static void add_changes(Table *table, const json_t *report, const char *verdict)
{
    const json_t *changes = json_object_get(report, "changes");
    bool names_toolchain = json_get_text(report, "name") || has_several_toolchains(changes);

    JSON_FOR_EACH (change, changes) {
        bool worse = text_equal(json_get_text(change, "verdict"), "regression"), open = change_is_open(change);
        if (!text_equal(json_get_text(change, "verdict"), verdict))
            continue;
        table_add_coloured(table, worse && !open ? "accepted" : verdict,
                           open    ? COLOUR_BAD
                           : worse ? COLOUR_DOUBT
                                   : COLOUR_GOOD);
        table_add(table, change_variant(table->arena, change));
        table_add(table, names_toolchain ? json_get_string(change, "toolchain") : "");
        table_add(table, json_get_string(change, "metric"));
        table_add(table, change_figure(table->arena, change, "old"));
        table_add(table, change_figure(table->arena, change, "new"));
        table_add(table, json_get_string(change, "stage"));
        table_add(table, open ? json_get_string(change, "id") : "");
        table_add(table, change_remark(table->arena, change, json_get_int(report, "new")));
    }
}

/* The regressions of one variant often share theirs. */
static Strings list_causes(Arena *arena, const json_t *report)
{
    Strings lines = {0};

    JSON_FOR_EACH (change, json_object_get(report, "changes")) {
        const char *line =
            arena_printf(arena, "cause for %s: %s", change_variant(arena, change), json_get_string(change, "cause"));
        if (json_get_text(change, "cause") && change_is_open(change) &&
            !(lines.count && text_equal(lines.items[lines.count - 1], line)))
            VEC_PUSH(arena, lines, line);
    }
    return lines;
}

static void print_table(Arena *arena, const json_t *report)
{
    Table table = {.arena = arena,
                   .headings = (const char *const[]){"verdict", "variant", "toolchain", "metric", ">old", ">new",
                                                     "stage", "id", "rule", NULL}};
    Strings lines = list_causes(arena, report), notes = changes_notes(arena, report, MOST_LISTED);

    VEC_FOR_EACH (note, notes)
        VEC_PUSH(arena, lines, *note);
    add_changes(&table, report, "regression");
    add_changes(&table, report, "improvement");
    table_print(&table);
    VEC_PUSH(arena, lines, changes_counts(arena, report));
    VEC_PUSH(arena, lines, changes_headline(arena, report));
    if (json_get_text(report, "name") && changes_count_open(report))
        VEC_PUSH(arena, lines,
                 "Each regression fails every night until it is mended, or `kfarm accept ID --note TEXT`.");
    output_safely(stdout,
                  arena_printf(arena, "%s%s\n", table.cells.count ? "\n" : "", strings_join(arena, lines, "\n")));
}

bool verdict_check_options(const Options *options, Error *err)
{
    Style style;

    return option_choice(options, OPTION_FORMAT, style_names, &style, err);
}

int verdict_tell(const Options *options, const json_t *report)
{
    Style style = STYLE_TABLE;
    Text text = {0};
    Error unused;

    option_choice(options, OPTION_FORMAT, style_names, &style, &unused);
    if (option_text(options, OPTION_JSON) || style == STYLE_JSON) {
        output_json(report);
    } else if (style == STYLE_MARKDOWN) {
        markdown_changes(report, &text);
        output_safely(stdout, text_finish(&text, options->arena));
    } else {
        print_table(options->arena, report);
    }
    return exit_status_of(verdict_read(report));
}
