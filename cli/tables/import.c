#include "cli/tables/import.h"

#include "cli/tables/output.h"
#include "results/formats/export.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_ROWS = 50, LONGEST_NAME = 90 };

static double spills(const json_t *result)
{
    return json_get_figure(result, "spill_stores") + json_get_figure(result, "spill_loads");
}

static int by_need(const void *first, const void *second)
{
    const json_t *a = *(json_t *const *)first, *b = *(json_t *const *)second;
    double keys[][2] = {{spills(a), spills(b)},
                        {json_get_figure(a, "registers"), json_get_figure(b, "registers")},
                        {-json_get_figure(a, "time_us"), -json_get_figure(b, "time_us")}};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        double left = fmax(keys[i][0], i ? -INFINITY : 0), right = fmax(keys[i][1], i ? -INFINITY : 0);
        if (left != right)
            return left < right ? 1 : -1;
    }
    return strcmp(json_get_string(a, "case"), json_get_string(b, "case"));
}

static void add_figure(Table *table, double figure, int decimals, bool is_estimate)
{
    table_add(table,
              isnan(figure) ? "" : arena_printf(table->arena, "%s%.*f", is_estimate ? "~" : "", decimals, figure));
}

static void add_row(Table *table, const json_t *result)
{
    const char *name = json_get_string(result, "case"), *status = json_get_string(result, "status");
    bool estimated = text_equal(json_get_text(result, "resources_from"), "estimate");
    Text variant = {0};

    if (json_get_text(result, "symbol") && !json_get_text(result, "front_end"))
        text_add(&variant, json_get_string(result, "rival"));
    else
        export_variant_name(result, &variant);
    table_add(table, strlen(name) > LONGEST_NAME ? arena_printf(table->arena, "%.*s...", LONGEST_NAME, name) : name);
    table_add(table, text_finish(&variant, table->arena));
    table_add(table, json_get_string(result, "arch"));
    table_add(table, text_equal(status, "compiled") ? "" : status);
    add_figure(table, json_get_figure(result, "registers"), 0, estimated);
    add_figure(table, spills(result), 0, estimated);
    add_figure(table, json_get_figure(result, "stack_bytes"), 0, estimated);
    add_figure(table, json_get_figure(result, "shared_bytes"), 0, estimated);
    add_figure(table, json_get_figure(result, "time_us"), 2, text_equal(json_get_text(result, "time_from"), "model"));
}

void import_print_summary(Arena *arena, int64_t run, const char *date, const json_t *results)
{
    static const char *const headings[] = {"case",   "variant", "arch",    "status",   ">registers",
                                           ">spill", ">stack",  ">shared", ">time us", NULL};
    size_t count = json_array_size(results);
    json_t **rows = ARENA_ARRAY(arena, json_t *, count);
    Table table = {.arena = arena, .headings = headings};

    JSON_FOR_EACH (result, results)
        rows[result_index] = result;
    if (count > MOST_ROWS)
        qsort(rows, count, sizeof(json_t *), by_need);
    for (size_t i = 0; i < MIN(count, MOST_ROWS); i++)
        add_row(&table, rows[i]);
    table_print(&table);
    if (count > MOST_ROWS)
        printf("\nThese %d spill most, use the most registers or are fastest; `kfarm export %" PRId64 "` has all.",
               MOST_ROWS, run);
    printf("\nRun %" PRId64 ": %zu result%s imported, dated %s\n", run, count, count == 1 ? "" : "s", date);
}
