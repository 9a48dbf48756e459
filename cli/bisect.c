#include "workflows/regress/bisect.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "common/base/signals.h"
#include "results/formats/changes.h"
#include "workflows/regress/bisect_git.h"

#include <limits.h>

enum { ID_DIGITS = 12 };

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

static const char *figure_text(Arena *arena, const json_t *owner, const json_t *answer, const char *key)
{
    const char *metric = json_get_string(answer, "metric");
    const json_t *figure = json_object_get(owner, key);
    json_t *change = json_pack("{sssO?sO}", "metric", metric, "resources_from",
                               json_object_get(owner, "resources_from"), "figure", figure);
    Text text = {0};

    if (json_is_array(figure))
        json_write_plain(&text, figure);
    else
        text_printf(&text, "%.*s", text_equal(metric, "digest") ? ID_DIGITS : INT_MAX,
                    change_figure(arena, change, "figure"));
    if (text_equal(metric, "time_us") && text_equal(json_get_text(owner, "time_from"), "model"))
        text_add(&text, " (estimate)");
    json_decref(change);
    return text_finish(&text, arena);
}

static void describe_culprit(Arena *arena, const json_t *answer, Text *text)
{
    const char *from = figure_text(arena, answer, answer, "from"), *to = figure_text(arena, answer, answer, "to");
    const char *old = figure_text(arena, answer, answer, "old"), *new = figure_text(arena, answer, answer, "new");
    const json_t *suspects = json_object_get(answer, "suspects");

    text_printf(text, "\n%s: %s from %s to %s", change_variant(arena, answer), json_get_string(answer, "metric"), old,
                new);
    if (!text_equal(from, old) || !text_equal(to, new))
        text_printf(text, "; over the whole range, from %s to %s", from, to);
    text_printf(text, ".\nThe first %s commit is %s: %s\n", json_get_text(answer, "first_bad") ? "bad" : "good",
                json_get_string(answer, "commit"), json_get_string(answer, "subject"));
    if (json_get_text(answer, "commit_url"))
        text_printf(text, "%s\n", json_get_text(answer, "commit_url"));
    if (text_equal(json_get_text(answer, "metric"), "digest"))
        text_add(text, "Its outputs changed there. With no `expect` or `reference`, nothing says which are right.\n");
    if (json_array_size(suspects) > 1)
        text_add(text,
                 "These come just before it, and do not build or fail in another way, so it may be one of them:\n");
    for (size_t i = 1; i < json_array_size(suspects); i++)
        text_printf(text, "  %s\n", json_string_value(json_array_get(suspects, i)));
}

static void print_commits(Arena *arena, const json_t *answer, Metric figure)
{
    const char *metric = json_get_string(answer, "metric");
    Table table = {.arena = arena, .headings = (const char *const[]){"commit", metric, "status", "subject", NULL}};
    Text text = {0};

    JSON_FOR_EACH (tried, json_object_get(answer, "tried")) {
        table_add(&table, arena_printf(arena, "%.*s", ID_DIGITS, json_get_string(tried, "commit")));
        table_add(&table, figure_text(arena, tried, answer, "figure"));
        table_add(&table, figure == METRIC_STATUS ? "" : json_get_string(tried, "status"));
        table_add(&table, json_get_string(tried, "subject"));
    }
    table_print(&table);
    if (json_get_text(answer, "commit"))
        describe_culprit(arena, answer, &text);
    else
        text_printf(&text,
                    "\nNo variant's %s differs between %.*s and %.*s, so there is nothing to bisect.\n"
                    "--metric follows another figure, such as time_us, or status for a wrong result.\n",
                    metric, ID_DIGITS, json_get_string(answer, "good"), ID_DIGITS, json_get_string(answer, "bad"));
    output_safely(stdout, text_finish(&text, arena));
}

/* A figure that a compile shows needs no launch. */
static RunRequest suited_to(const Options *options, RunRequest request, Metric metric)
{
    if (!option_text(options, OPTION_ON) && metric != METRIC_STATUS && metric != METRIC_TIME_US &&
        metric != METRIC_CHECK)
        request.on = ON_NONE;
    return request;
}

static json_t *follow(const Options *options, const RunRequest *request, Metric metric, Error *err)
{
    RunRequest suited = suited_to(options, *request, metric);

    return bisect_commits(&suited, option_text(options, OPTION_GIT), metric, err);
}

/* Takes `answer`, and gives it back if nothing else got worse. */
static json_t *follow_what_got_worse(const Options *options, const RunRequest *request, json_t *answer, Metric *metric)
{
    static const Metric others[] = {METRIC_STATUS, METRIC_SPILL_STORES, METRIC_STACK_BYTES, METRIC_SHARED_BYTES,
                                    METRIC_TIME_US};

    for (size_t i = 0; i < COUNT_OF(others) && !signals_stop_request(); i++) {
        json_t *other = follow(options, request, others[i], &(Error){0});
        if (json_get_text(other, "first_bad")) {
            json_decref(answer);
            *metric = others[i];
            return other;
        }
        json_decref(other);
    }
    return answer;
}

static int bisect_git(const Options *options, const RunRequest *request, Metric metric, Error *err)
{
    json_t *answer = follow(options, request, metric, err);

    if (answer && !json_get_text(answer, "first_bad") && !option_text(options, OPTION_METRIC))
        answer = follow_what_got_worse(options, request, answer, &metric);
    if (signals_stop_request() && answer && !json_get_text(answer, "commit")) {
        json_decref(answer);
        error_system(err, "interrupted");
        return EXIT_WITH_ERROR;
    }
    if (!answer)
        return EXIT_WITH_ERROR;
    if (option_text(options, OPTION_JSON))
        output_json(answer);
    else
        print_commits(options->arena, answer, metric);
    json_decref(answer);
    return EXIT_FINE;
}

static int bisect(const Options *options, Error *err)
{
    Metric metric = METRIC_REGISTERS;
    RunRequest request;
    Bisected bisected;

    if (!option_choice(options, OPTION_METRIC, metric_names, &metric, err) || !request_read(options, &request, err))
        return EXIT_WITH_ERROR;
    if (option_text(options, OPTION_GIT))
        return bisect_git(options, &request, metric, err);
    request = suited_to(options, request, metric);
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
    .summary = "Find the first commit or toolchain under which a figure got worse, or was mended.",
    .example = "kfarm bisect suite.yaml --case gemm --metric registers --git v1.2..HEAD",
    .options = "git metric toolchain config case set backend arch on sizes jobs timeout db farm tag wait json",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = bisect,
};
