#include "results/formats/lnt.h"

#include "results/formats/changes.h"
#include "results/formats/export.h"
#include "results/judge/provenance.h"
#include "results/judge/rules.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LONGEST_NAME = 200 }; /* its column has 256 characters */

static void set_figure(json_t *test, const char *name, double figure)
{
    if (!isnan(figure))
        json_set_figure(test, name, figure);
}

static const char *name_of(Arena *arena, const json_t *result, bool with_toolchain)
{
    const char *name = arena_printf(arena, "%s%s%s", change_variant(arena, result), with_toolchain ? " " : "",
                                    with_toolchain ? json_get_string(result, "toolchain") : "");

    return strlen(name) <= LONGEST_NAME ? name
                                        : arena_printf(arena, "%.*s %.12s", LONGEST_NAME, name, hash_string(name).hex);
}

static json_t *test_of(const char *name, const json_t *result, bool with_resources)
{
    bool built = json_is_integer(json_object_get(result, "registers")), failed = rules_failed(result);
    json_t *test = json_pack("{sosi}", "name", json_text(name), "compile_status", failed && !built);
    json_t *seconds = json_array();

    if (built && (failed || json_get_text(result, "device")))
        json_set_int(test, "execution_status", failed);
    set_figure(test, "compile_time", json_get_figure(result, "compile_ms") / 1e3);
    set_figure(test, "code_size", json_get_figure(result, "code_bytes"));
    if (json_get_text(result, "code_hash"))
        json_set_text(test, "hash", json_get_string(result, "code_hash") + HASH_DIGITS / 2);
    JSON_FOR_EACH (sample, json_object_get(result, "samples_us"))
        json_array_append_new(seconds, json_figure(json_number_value(sample) / 1e6));
    if (json_array_size(seconds) && text_equal(json_get_text(result, "time_from"), "gpu"))
        json_object_set(test, "execution_time", seconds);
    json_decref(seconds);
    for (Metric metric = 0; with_resources && metric < METRIC_COUNT; metric++)
        if (metric_is_resource(metric) && text_equal(json_get_text(result, "resources_from"), "ptxas"))
            set_figure(test, metric_names[metric], json_get_figure(result, metric_names[metric]));
    return test;
}

/* LNT's times have no zone. */
static json_t *time_of(const json_t *run, const char *field)
{
    const char *time = json_get_text(run, field);

    return json_sprintf("%.19s", time ? time : json_get_string(run, "started_at"));
}

/* A test keeps its name when a run's one toolchain is replaced by the next, so that LNT draws one line. */
static void write_report(const json_t *run, bool with_resources, Text *out)
{
    const json_t *results = json_object_get(run, "results");
    const char *device = NULL;
    bool several = false;
    Arena *arena = arena_new();
    json_t *tests = json_array();

    JSON_FOR_EACH (result, results) {
        several |= !results_agree(result, json_array_get(results, 0), "toolchain");
        device = device ? device : json_get_text(result, "device");
    }
    JSON_FOR_EACH (result, results)
        if (result_was_tried(result))
            json_array_append_new(tests, test_of(name_of(arena, result, several), result, with_resources));
    json_t *about =
        json_pack("{sososo}", "start_time", time_of(run, "started_at"), "end_time", time_of(run, "finished_at"),
                  "llvm_project_revision", json_sprintf("%" PRId64, json_get_int(run, "run")));
    for (const char *const *field = (const char *const[]){"label", "commit", "branch", NULL}; *field; field++)
        if (json_get_text(run, *field))
            json_object_set(about, *field, json_object_get(run, *field));
    json_t *report = json_pack("{sss{so}soso}", "format_version", "2", "machine", "name",
                               json_sprintf("kfarm-%s", device ? device : "compile"), "run", about, "tests", tests);
    export_json(report, out);
    json_decref(report);
    arena_free(arena);
}

void lnt_export(const json_t *run, Text *out)
{
    write_report(run, false, out);
}

void lnt_export_resources(const json_t *run, Text *out)
{
    write_report(run, true, out);
}
