#include "results/compare.h"

#include "cli/command.h"
#include "cli/follow.h"
#include "cli/output.h"
#include "results/export.h"

#include <inttypes.h>

static const char *variant_of(Arena *arena, const json_t *item)
{
    Text name = {0};

    text_printf(&name, "%s/%s ", json_get_string(item, "suite"), json_get_string(item, "case"));
    export_variant_name(item, &name);
    text_printf(&name, " %s", json_get_string(item, "arch"));
    return text_finish(&name, arena);
}

static const char *figure_of(Arena *arena, const json_t *change, const char *side)
{
    const char *metric = json_get_string(change, "metric");
    bool estimated = text_equal(json_get_text(change, "resources_from"), "estimate") && !text_equal(metric, "status") &&
                     !text_equal(metric, "time_us") && !text_equal(metric, "compile_ms");
    Text text = {0};

    json_write_plain(&text, json_object_get(change, side));
    text_add(&text, estimated ? " (estimate)" : "");
    return text_finish(&text, arena);
}

static void add_changes(Table *table, const json_t *comparison, const char *verdict, Colour colour)
{
    JSON_FOR_EACH (change, json_object_get(comparison, "changes")) {
        if (!text_equal(json_get_text(change, "verdict"), verdict))
            continue;
        table_add_coloured(table, verdict, colour);
        table_add(table, variant_of(table->arena, change));
        table_add(table, json_get_string(change, "metric"));
        table_add(table, figure_of(table->arena, change, "old"));
        table_add(table, figure_of(table->arena, change, "new"));
        table_add(table, json_get_string(change, "stage"));
        table_add(table, json_get_string(change, "rule"));
    }
}

static void print_comparison(Arena *arena, const json_t *comparison)
{
    Table table = {.arena = arena,
                   .headings =
                       (const char *const[]){"verdict", "variant", "metric", ">old", ">new", "stage", "rule", NULL}};
    const json_t *summary = json_object_get(comparison, "summary");
    Text text = {0};
    const char *why;
    json_t *pairs;

    add_changes(&table, comparison, "regression", COLOUR_BAD);
    add_changes(&table, comparison, "improvement", COLOUR_GOOD);
    table_print(&table);
    text_add(&text, table.cells.count ? "\n" : "");
    for (const char *const *list = (const char *const[]){"missing", "added", NULL}; *list; list++)
        JSON_FOR_EACH (item, json_object_get(comparison, *list))
            text_printf(&text, "%s: %s (%s in the other run)\n", *list, variant_of(arena, item),
                        json_get_string(item, "reason"));
    json_object_foreach (json_object_get(comparison, "not_compared"), why, pairs)
        text_printf(&text, "not compared for %lld variants: %s\n", (long long)json_integer_value(pairs), why);
    text_printf(&text, "Run %" PRId64 " to run %" PRId64 "%s", json_get_int(comparison, "base"),
                json_get_int(comparison, "new"), json_get_bool(comparison, "complete") ? "" : " (incomplete)");
    const char *joint = ":";
    for (const char *const *name = (const char *const[]){"compared", "helped", "hurt", "lost", "gained", NULL}; *name;
         name++, joint = ",")
        text_printf(&text, "%s %" PRId64 " %s", joint, json_get_int(summary, *name), *name);
    text_add(&text, "\n");
    output_safely(stdout, text_finish(&text, arena));
}

static json_t *fetch(Client *client, const char *name, Error *err)
{
    int64_t run = client_find_run(client, name, err);

    return run ? follow_snapshot(client, run, err) : NULL;
}

static int report(const Options *options, const json_t *comparison)
{
    const json_t *summary = json_object_get(comparison, "summary");

    if (option_text(options, OPTION_JSON))
        output_json(comparison);
    else
        print_comparison(options->arena, comparison);
    if (!json_get_bool(comparison, "complete"))
        return EXIT_INCOMPLETE;
    return json_get_int(summary, "hurt") || json_get_int(summary, "lost") ? EXIT_VARIANT_FAILED : EXIT_FINE;
}

static int compare(const Options *options, Error *err)
{
    Client *client = client_open(options, err);
    json_t *base = client ? fetch(client, options->operands.items[0], err) : NULL;
    json_t *latest = base ? fetch(client, options->operands.items[1], err) : NULL;
    json_t *comparison = latest ? compare_runs(base, latest) : NULL;
    int status = comparison ? report(options, comparison) : EXIT_WITH_ERROR;

    json_decref(comparison);
    json_decref(latest);
    json_decref(base);
    client_close(client);
    return status;
}

const Command command_compare = {
    .name = "compare",
    .operands = "BASE NEW",
    .summary = "Say what got worse or better between two runs, each named by id, label or commit.",
    .example = "kfarm compare yesterday latest",
    .options = "db farm json",
    .fewest_operands = 2,
    .most_operands = 2,
    .run = compare,
};
