#include "cli/tables/run.h"

#include "cli/tables/output.h"
#include "cli/tables/rates.h"
#include "common/base/log.h"
#include "common/data/status.h"
#include "results/formats/export.h"
#include "results/judge/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define ESTIMATE_MARK "~"
enum { MOST_EXPLAINED = 40, WIDEST_CASE = 72 };

typedef struct {
    Arena *arena;
    const json_t *results;
    json_t *by_id;
    bool several_suites, several_archs, several_toolchains, has_estimate, has_counted_rate, has_disturbed;
} Report;

static Status status_of(const json_t *result)
{
    Status status = STATUS_NOT_RUN;

    status_parse(json_get_text(result, "status"), &status);
    return status;
}

static bool varies(const json_t *results, const char *field)
{
    const char *first = NULL;

    JSON_FOR_EACH (result, results) {
        const char *text =
            status_of(result) == STATUS_NOT_RUN && text_equal(field, "toolchain") ? NULL : json_get_text(result, field);
        first = first ? first : text;
        if (text && !text_equal(text, first))
            return true;
    }
    return false;
}

static const char *id_of(Report *report, const json_t *result, const char *which)
{
    return arena_printf(report->arena, "%s %s %s", json_get_string(result, which), json_get_string(result, "arch"),
                        json_get_string(result, "toolchain"));
}

static const char *case_name(Report *report, const json_t *result)
{
    return arena_printf(report->arena, "%s%s%s", report->several_suites ? json_get_string(result, "suite") : "",
                        report->several_suites ? "/" : "", json_get_string(result, "case"));
}

static const char *variant_name(Report *report, const json_t *result)
{
    Text name = {0};

    export_variant_name(result, &name);
    if (report->several_archs)
        text_printf(&name, " %s", json_get_string(result, "arch"));
    if (report->several_toolchains)
        text_printf(&name, " %s", json_get_string(result, "toolchain"));
    return text_finish(&name, report->arena);
}

static double resource(const json_t *result, const char *field)
{
    return field ? json_get_figure(result, field)
                 : json_get_figure(result, "spill_stores") + json_get_figure(result, "spill_loads");
}

/* "24 (-8)": the figure, and how far it is from the baseline's. A NULL field is the spills. */
static void add_resource(Report *report, Table *table, const json_t *result, const json_t *baseline, const char *field)
{
    const char *from = json_get_text(result, "resources_from"),
               *mark = text_equal(from, "estimate") ? ESTIMATE_MARK : "";
    double figure = resource(result, field);
    double change =
        text_equal(from, json_get_text(baseline, "resources_from")) ? figure - resource(baseline, field) : 0;

    report->has_estimate |= *mark != '\0';
    table_add(table, !from              ? ""
                     : isnan(figure)    ? "?"
                     : fabs(change) > 0 ? arena_printf(report->arena, "%s%.0f (%+.0f)", mark, figure, change)
                                        : arena_printf(report->arena, "%s%.0f", mark, figure));
}

static void add_times(Report *report, Table *table, const json_t *result, const json_t *baseline)
{
    double time_us = json_get_figure(result, "time_us"), base_us = json_get_figure(result, "baseline_time_us");
    const char *mark = text_equal(json_get_text(result, "time_from"), "model") ? ESTIMATE_MARK : "";
    bool disturbed = json_get_bool(result, "disturbed");

    if (isnan(base_us) && *mark)
        base_us = json_get_figure(baseline, "time_us");
    report->has_estimate |= *mark != '\0';
    report->has_disturbed |= disturbed;
    table_add(table, isnan(time_us) ? ""
                                    : arena_printf(report->arena, "%s%.*f%s", mark, time_us < 100 ? 2 : 1, time_us,
                                                   disturbed ? "!" : ""));
    table_add(table, result == baseline         ? "baseline"
                     : isnan(base_us / time_us) ? ""
                                                : arena_printf(report->arena, "%s%.2fx", mark, base_us / time_us));
    rates_add_cells(table, result);
    report->has_counted_rate |= rates_are_counted(result);
    table_add(table, json_get_string(json_object_get(result, "counters"), "bottleneck"));
}

/* A library's template arguments would push the figures off the screen. */
static const char *shortened(Report *report, const char *name)
{
    const char *arguments = strchr(name, '<');

    if (!arguments || strlen(name) <= WIDEST_CASE)
        return name;
    return arena_printf(report->arena, "%.*s...", (int)MAX(arguments + 1 - name, WIDEST_CASE - 3), name);
}

static void add_row(Report *report, Table *table, const json_t *result, const json_t *previous)
{
    const json_t *baseline = json_object_get(report->by_id, id_of(report, result, "baseline"));
    const char *name = case_name(report, result);
    double occupancy = json_get_figure(result, "occupancy");
    Status status = status_of(result);
    bool expected = json_get_bool(result, "expected");

    table_add(table, previous && text_equal(name, case_name(report, previous)) ? "" : shortened(report, name));
    table_add(table, variant_name(report, result));
    table_add_coloured(
        table, expected ? arena_printf(report->arena, "%s (expected)", status_name(status)) : status_name(status),
        expected                    ? COLOUR_DOUBT
        : status_is_failure(status) ? COLOUR_BAD
        : status == STATUS_PASS     ? COLOUR_GOOD
        : status == STATUS_NOT_RUN  ? COLOUR_DOUBT
                                    : COLOUR_NONE);
    add_resource(report, table, result, baseline, "registers");
    add_resource(report, table, result, baseline, NULL);
    add_resource(report, table, result, baseline, "stack_bytes");
    add_resource(report, table, result, baseline, "shared_bytes");
    table_add(table,
              isnan(occupancy)
                  ? ""
                  : arena_printf(report->arena, "%s%.0f%%",
                                 text_equal(json_get_text(result, "resources_from"), "estimate") ? ESTIMATE_MARK : "",
                                 100 * occupancy));
    add_times(report, table, result, baseline);
}

/* That a baseline has nothing to be checked against is the normal state of things. */
static bool needs_explaining(const json_t *result)
{
    return json_get_text(result, "message") &&
           !(status_of(result) == STATUS_UNCHECKED &&
             text_starts_with(json_get_string(result, "message"), "this is the baseline"));
}

static void add_indented(Report *report, const char *lines, Text *text)
{
    for (char *rest = arena_strdup(report->arena, lines), *line; (line = strsep(&rest, "\n"));)
        if (*line)
            text_printf(text, "\n    %s", line);
}

static void print_explanation(Report *report, const json_t *first, int64_t count)
{
    Text text = {0};

    text_printf(&text, "\n%s: %s %s", json_get_string(first, "status"), case_name(report, first),
                variant_name(report, first));
    if (count > 1)
        text_printf(&text, ", and %" PRId64 " more", count - 1);
    add_indented(report, json_get_string(first, "message"), &text);
    text_add(&text, "\n");
    output_safely(stdout, text.data);
    text_free(&text);
}

/* Variants with one message are explained together. */
static void print_explanations(Report *report)
{
    json_t *groups = json_object(), *group;
    const char *message;
    size_t printed = 0;

    JSON_FOR_EACH (result, report->results) {
        if (!needs_explaining(result))
            continue;
        if (!json_object_get(groups, json_get_string(result, "message")))
            json_object_set_new(groups, json_get_string(result, "message"), json_array());
        json_array_append(json_object_get(groups, json_get_string(result, "message")), result);
    }
    json_object_foreach (groups, message, group)
        if (printed++ < MOST_EXPLAINED)
            print_explanation(report, json_array_get(group, 0), (int64_t)json_array_size(group));
    if (printed > MOST_EXPLAINED)
        printf("\n%zu more messages are in `kfarm export`.\n", printed - MOST_EXPLAINED);
    json_decref(groups);
}

/* The compiler's warnings come with every kernel of their file, and are printed once. A pass with nothing to do
 * is no news. */
static void print_remarks(Report *report)
{
    json_t *said = json_object();

    JSON_FOR_EACH (result, report->results) {
        Text text = {0};
        JSON_FOR_EACH (item, json_object_get(result, "remarks")) {
            const char *remark = json_is_string(item) ? json_string_value(item) : "";
            if (!json_object_get(said, remark) && !strstr(remark, ": nothing to do: "))
                add_indented(report, remark, &text);
            if (text_equal(json_get_text(result, "backend"), "vendor"))
                json_set_bool(said, remark, true);
        }
        if (text.length)
            output_safely(stdout, arena_printf(report->arena, "\n%s %s%s\n", case_name(report, result),
                                               variant_name(report, result), text.data));
        text_free(&text);
    }
    json_decref(said);
}

/* The variants of a case mostly lack a time for one reason, so the first speaks for all. */
static void print_missing_estimates(Report *report)
{
    json_t *told = json_object();

    JSON_FOR_EACH (result, report->results) {
        const char *remark = result_no_estimate_remark(result), *name = case_name(report, result);
        if (!remark || json_object_get(told, name) || json_object_size(told) == MOST_EXPLAINED)
            continue;
        json_set_bool(told, name, true);
        output_safely(stdout,
                      arena_printf(report->arena, "\n%s %s\n    %s\n", name, variant_name(report, result), remark));
    }
    json_decref(told);
}

static void print_totals(const Report *report, const json_t *run)
{
    size_t counts[STATUS_COUNT] = {0}, expected = 0;
    const char *joint = ":";

    JSON_FOR_EACH (result, report->results)
        ++*(json_get_bool(result, "expected") ? &expected : &counts[status_of(result)]);
    putchar('\n');
    if (report->has_estimate)
        puts(ESTIMATE_MARK " marks an estimate. An estimated time is for the suite's gpu sizes.");
    else if (report->has_counted_rate)
        puts(ESTIMATE_MARK " is an estimate: the simulator counted the work, as the case gives no `bytes` or `flops`.");
    if (report->has_disturbed)
        puts("! was timed while another process was on the GPU.");
    printf("Run %" PRId64 "%s", json_get_int(run, "run"),
           verdict_read(run) == VERDICT_INCOMPLETE ? " is incomplete" : "");
    for (Status status = 0; status < STATUS_COUNT; status++) {
        if (counts[status]) {
            printf("%s %zu %s", joint, counts[status], status_name(status));
            joint = ",";
        }
    }
    if (expected)
        printf("%s %zu failed as expected", joint, expected);
    puts(json_array_size(report->results) ? "" : ": --case matches no kernel");
    if (json_get_bool(run, "complete") && json_get_text(run, "reason"))
        output_safely(stdout, arena_printf(report->arena, "Why: %s\n", json_get_text(run, "reason")));
}

void report_run(Arena *arena, const json_t *run, bool with_remarks)
{
    static const char *const headings[] = {"case",        "variant",    "status",     ">registers", ">spill",
                                           ">stack",      ">shared",    ">occupancy", ">time us",   ">vs baseline",
                                           RATE_HEADINGS, "limited by", NULL};
    const json_t *results = json_object_get(run, "results");
    Report report = {.arena = arena,
                     .results = results,
                     .by_id = json_object(),
                     .several_suites = varies(results, "suite"),
                     .several_archs = varies(results, "arch"),
                     .several_toolchains = varies(results, "toolchain")};
    Table table = {.arena = arena, .headings = headings};

    JSON_FOR_EACH (result, results)
        json_object_set(report.by_id, id_of(&report, result, "variant"), result);
    JSON_FOR_EACH (result, results)
        add_row(&report, &table, result, result_index ? json_array_get(results, result_index - 1) : NULL);
    table_print(&table);
    rates_print_hardware(arena, results);
    if (with_remarks)
        print_remarks(&report);
    else
        print_missing_estimates(&report);
    print_explanations(&report);
    print_totals(&report, run);
    json_decref(report.by_id);
}

/* A warning that only one variant of a case has names it. */
static void print_warning(Report *report, const char *line, const json_t *results, bool is_only_variant)
{
    const json_t *first = json_array_get(results, 0);

    if (json_array_size(results) > 1 || is_only_variant)
        log_warning("%s: %s", json_get_string(first, "case"), line);
    else
        log_warning("%s: %s (%s)", json_get_string(first, "case"), line, variant_name(report, first));
}

void report_warnings(const json_t *run)
{
    Arena *arena = arena_new();
    json_t *said = json_object(), *sizes = json_object(), *results;
    const char *key;

    JSON_FOR_EACH (result, json_object_get(run, "results")) {
        const char *name = json_get_string(result, "case"), *warning = json_get_text(result, "warning");
        json_set_int(sizes, name, json_get_int(sizes, name) + 1);
        for (char *rest = warning ? arena_strdup(arena, warning) : NULL, *line; (line = strsep(&rest, "\n"));) {
            key = arena_printf(arena, "%s\n%s", name, line);
            if (!json_object_get(said, key))
                json_object_set_new(said, key, json_array());
            json_array_append(json_object_get(said, key), result);
        }
    }
    json_object_foreach (said, key, results)
        print_warning(&(Report){.arena = arena}, strrchr(key, '\n') + 1, results,
                      json_get_int(sizes, json_get_string(json_array_get(results, 0), "case")) == 1);
    json_decref(sizes);
    json_decref(said);
    arena_free(arena);
}
