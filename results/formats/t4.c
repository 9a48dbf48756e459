#include "results/formats/t4.h"

#include "common/data/status.h"
#include "results/formats/export.h"

#include <math.h>

static const char *const invalidities[STATUS_COUNT] = {
    [STATUS_PASS] = "correct",           [STATUS_UNCHECKED] = "correct",     [STATUS_WRONG] = "correctness",
    [STATUS_OVER_LIMIT] = "constraints", [STATUS_COMPILE_ERROR] = "compile", [STATUS_LAUNCH_ERROR] = "runtime",
    [STATUS_FAULT] = "runtime",          [STATUS_TIMEOUT] = "timeout",       [STATUS_UNSUPPORTED] = "runtime",
};

static const struct {
    const char *name, *unit;
} figures[] = {{"registers", ""},        {"spill_stores", "bytes"}, {"spill_loads", "bytes"},
               {"stack_bytes", "bytes"}, {"shared_bytes", "bytes"}, {"occupancy", ""}};

/* What else tells variants apart becomes a parameter wherever the run varies it. */
static const char *const other_axes[] = {"suite", "case", "rival", "flags", "backend", "arch", "toolchain"};

static json_t *find_varying(const json_t *results)
{
    json_t *varying = json_object();

    JSON_FOR_EACH (result, results)
        for (size_t i = 0; i < COUNT_OF(other_axes); i++)
            if (!text_equal(json_get_text(result, other_axes[i]),
                            json_get_text(json_array_get(results, 0), other_axes[i])))
                json_set_bool(varying, other_axes[i], true);
    return varying;
}

static json_t *configuration_of(const json_t *result, const json_t *varying)
{
    json_t *configuration = json_object();

    for (size_t i = 0; i < COUNT_OF(other_axes); i++)
        if (json_object_get(varying, other_axes[i]))
            json_set_text(configuration, other_axes[i], json_get_string(result, other_axes[i]));
    json_object_update(configuration, json_object_get(result, "passes"));
    json_object_update(configuration, json_object_get(result, "params"));
    return configuration;
}

static json_t *times_of(const json_t *result)
{
    json_t *runtimes = json_array(), *times = json_pack("{so}", "runtimes", runtimes);

    JSON_FOR_EACH (sample, json_object_get(result, "samples_us"))
        json_array_append_new(runtimes, json_figure(json_number_value(sample) / 1000));
    if (!isnan(json_get_figure(result, "compile_ms")))
        json_set_figure(times, "compilation_time", json_get_figure(result, "compile_ms"));
    return times;
}

static void add_measurement(json_t *measurements, const char *name, double value, const char *unit)
{
    if (!isnan(value))
        json_array_append_new(measurements, json_pack("{sssfss}", "name", name, "value", value, "unit", unit));
}

/* T4 cannot tell an estimate from a measurement, nor unchecked from correct, so kfarm's own fields go along. */
static json_t *convert(const json_t *result, Status status, const json_t *varying)
{
    json_t *measurements = json_array();

    add_measurement(measurements, "time", json_get_figure(result, "time_us") / 1000, "ms");
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        add_measurement(measurements, figures[i].name, json_get_figure(result, figures[i].name), figures[i].unit);
    json_t *converted =
        json_pack("{sssososssisos[s]}", "timestamp", json_get_string(result, "finished_at"), "configuration",
                  configuration_of(result, varying), "times", times_of(result), "invalidity", invalidities[status],
                  "correctness", !status_is_failure(status), "measurements", measurements, "objectives", "time");
    for (const char *const *key =
             (const char *const[]){"status", "checked_against", "time_from", "resources_from", NULL};
         *key; key++)
        json_set_text(converted, *key, json_get_text(result, *key));
    return converted;
}

void t4_export(const json_t *run, Text *out)
{
    json_t *results = json_array(), *varying = find_varying(json_object_get(run, "results"));
    json_t *document =
        json_pack("{sss{ss}so}", "schema_version", "1.0.0", "metadata", "timeunit", "milliseconds", "results", results);

    JSON_FOR_EACH (result, json_object_get(run, "results")) {
        Status status;
        if (status_parse(json_get_text(result, "status"), &status) && invalidities[status])
            json_array_append_new(results, convert(result, status, varying));
    }
    export_json(document, out);
    json_decref(document);
    json_decref(varying);
}
