#include "results/formats/lnt.h"

#include "results/formats/changes.h"
#include "results/formats/export.h"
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

static json_t *test_of(const char *name, const Result *result, bool with_resources)
{
    bool built = !isnan(result->registers), failed = result_failed(result);
    json_t *test = json_pack("{sosi}", "name", json_text(name), "compile_status", failed && !built);
    json_t *seconds = json_array();
    ResultAmounts samples = result_samples(result);

    if (built && (failed || result->device))
        json_set_int(test, "execution_status", failed);
    set_figure(test, "compile_time", result->compile_ms / 1e3);
    set_figure(test, "code_size", result->code_bytes);
    if (hash_is_valid(result->code_hash))
        json_set_text(test, "hash", result->code_hash + HASH_DIGITS / 2);
    VEC_FOR_EACH (sample, samples)
        json_array_append_new(seconds, json_figure(*sample / 1e6));
    if (samples.count && text_equal(result->time_from, "gpu"))
        json_object_set(test, "execution_time", seconds);
    json_decref(seconds);
    VEC_FREE(samples);
    for (Metric metric = 0; with_resources && metric < METRIC_COUNT; metric++)
        if (metric_is_resource(metric) && text_equal(result->resources_from, "ptxas"))
            set_figure(test, metric_names[metric], result_figure(result, metric_fields[metric]));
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
        several |=
            !json_equal(json_object_get(result, "toolchain"), json_object_get(json_array_get(results, 0), "toolchain"));
        device = device ? device : json_get_text(result, "device");
    }
    Results typed = results_from_json(arena, results);
    VEC_FOR_EACH (result, typed)
        if (result_tried(result))
            json_array_append_new(tests, test_of(name_of(arena, result->json, several), result, with_resources));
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
