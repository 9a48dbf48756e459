#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "results/formats/export.h"
#include "workflows/runs/client.h"

#include <inttypes.h>
#include <math.h>

static json_t *fetch_points(Client *client, const Options *options, Error *err)
{
    const char *suite = options->operands.count ? options->operands.items[0] : NULL;
    json_t *points = json_array(), *last = NULL;

    for (bool more = true; more;) {
        json_t *query = json_pack("{ss*ss*}", "suite", suite, "case", option_text(options, OPTION_CASE));
        if (last)
            json_object_update_new(query, json_pack("{sOsOsoso}", "variant", json_object_get(last, "variant"), "arch",
                                                    json_object_get(last, "arch"), "run",
                                                    json_sprintf("%" PRId64, json_get_int(last, "run")), "position",
                                                    json_sprintf("%" PRId64, json_get_int(last, "position"))));
        json_t *page = client_get(client, "trends", query, err);
        if (!page) {
            json_decref(points);
            return NULL;
        }
        json_array_extend(points, json_object_get(page, "points"));
        last = json_array_get(points, json_array_size(points) - 1);
        more = json_get_bool(page, "more");
        json_decref(page);
    }
    return points;
}

static const char *figure(Arena *arena, const json_t *point, const char *name)
{
    return isnan(json_get_figure(point, name)) ? "" : arena_printf(arena, "%.6g", json_get_figure(point, name));
}

static void print_points(Arena *arena, const json_t *points)
{
    static const char *const headings[] = {"case",   "variant",    "arch",     ">run", "started",
                                           "status", ">registers", ">time us", NULL};
    Table table = {.arena = arena, .headings = headings};

    JSON_FOR_EACH (point, points) {
        Text name = {0};
        export_variant_name(point, &name);
        table_add(&table, json_get_string(point, "case_name"));
        table_add(&table, text_finish(&name, arena));
        table_add(&table, json_get_string(point, "arch"));
        table_add(&table, arena_printf(arena, "%" PRId64, json_get_int(point, "run")));
        table_add(&table, json_get_string(point, "started_at"));
        table_add(&table, json_get_string(point, "status"));
        table_add(&table,
                  arena_printf(arena, "%s%s", text_equal(json_get_text(point, "resources_from"), "estimate") ? "~" : "",
                               figure(arena, point, "registers")));
        table_add(&table, arena_printf(arena, "%s%s", text_equal(json_get_text(point, "time_from"), "model") ? "~" : "",
                                       figure(arena, point, "time_us")));
    }
    table_print(&table);
}

static int show_trends(const Options *options, Error *err)
{
    Client *client = client_open(request_place(options), err);
    json_t *points = client ? fetch_points(client, options, err) : NULL;
    json_t *answer = points ? json_pack("{so}", "points", points) : NULL;

    if (answer && option_text(options, OPTION_JSON))
        output_json(answer);
    else if (answer && json_array_size(points))
        print_points(options->arena, points);
    else if (answer)
        printf("No finished run has such results.\n");
    json_decref(answer);
    client_close(client);
    return points ? EXIT_FINE : EXIT_WITH_ERROR;
}

const Command command_trends = {
    .name = "trends",
    .operands = "[SUITE]",
    .summary = "List each variant's figures in each run, for all suites or the one with this name.",
    .example = "kfarm trends --case saxpy",
    .options = "case db farm json",
    .most_operands = 1,
    .run = show_trends,
};
