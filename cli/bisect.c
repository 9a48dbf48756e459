#include "workflows/regress/bisect.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "results/formats/changes.h"

static void print_answer(Arena *arena, const Bisected *bisected, Metric figure)
{
    const json_t *answer = bisected->answer;
    const char *metric = metric_names[figure], *stage = json_get_text(answer, "stage");
    Table table = {.arena = arena, .headings = (const char *const[]){"toolchain", metric, "status", NULL}};
    Text text = {0};

    JSON_FOR_EACH (tried, json_object_get(answer, "tried")) {
        table_add(&table, json_get_string(tried, "toolchain"));
        json_set_text(tried, "metric", metric);
        table_add(&table, change_figure(arena, tried, "figure"));
        table_add(&table, figure == METRIC_STATUS ? "" : json_get_string(tried, "status"));
    }
    table_print(&table);
    if (bisected->has_change)
        text_printf(&text, "\n%s: %s from %s to %s.\nThe first %s toolchain is %s, after %s. Stage: %s.\n",
                    change_variant(arena, answer), metric, change_figure(arena, answer, "old"),
                    change_figure(arena, answer, "new"), json_get_text(answer, "first_bad") ? "bad" : "good",
                    bisected->after, bisected->before, stage ? stage : "not proved");
    else
        text_printf(&text, "\nNo variant's %s differs between %s and %s, so there is nothing to bisect.\n", metric,
                    bisected->before, bisected->after);
    if (bisected->has_change && bisected->has_gap)
        text_add(&text,
                 "Those between the two fail in another way or do not build the case, so it may be one of them.\n");
    output_safely(stdout, text_finish(&text, arena));
}

static int bisect(const Options *options, Error *err)
{
    Metric metric = METRIC_REGISTERS;
    RunRequest request;
    Bisected bisected;

    if (!option_choice(options, OPTION_METRIC, metric_names, &metric, err) || !request_read(options, &request, err))
        return EXIT_WITH_ERROR;
    if (!option_text(options, OPTION_ON) && metric != METRIC_STATUS && metric != METRIC_TIME_US)
        request.on = ON_NONE;
    if (!bisect_toolchains(&request, metric, &bisected, err))
        return EXIT_WITH_ERROR;
    if (option_text(options, OPTION_JSON))
        output_json(bisected.answer);
    else
        print_answer(options->arena, &bisected, metric);
    json_decref(bisected.answer);
    return EXIT_FINE;
}

const Command command_bisect = {
    .name = "bisect",
    .operands = "SUITE",
    .summary = "Find the first toolchain under which a figure got worse, or was mended, and the stage that did it.",
    .example = "kfarm bisect suite.yaml --case gemm --metric registers --toolchain cuda-12.6 --toolchain cuda-12.9 "
               "--toolchain cuda-13.0",
    .options = "metric toolchain config case set backend arch on sizes jobs timeout db farm tag wait json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = bisect,
};
