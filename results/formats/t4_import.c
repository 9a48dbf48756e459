#include "results/formats/t4_import.h"

#include "common/base/date.h"
#include "common/base/statistics.h"
#include "common/data/passes.h"
#include "common/data/status.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* Kernel Tuner calls every result correct, whether it checked it or not. */
static const struct {
    const char *invalidity;
    Status status;
} statuses[] = {{"correct", STATUS_UNCHECKED},    {"correctness", STATUS_WRONG}, {"compile", STATUS_COMPILE_ERROR},
                {"runtime", STATUS_LAUNCH_ERROR}, {"timeout", STATUS_TIMEOUT},   {"constraints", STATUS_SKIPPED}};

static const struct {
    const char *name, *short_name;
    double microseconds;
} units[] = {{"seconds", "s", 1e6},
             {"milliseconds", "ms", 1e3},
             {"miliseconds", "ms", 1e3},
             {"microseconds", "us", 1.0},
             {"nanoseconds", "ns", 1e-3}};

/* What kfarm's own export adds to an entry, its measurements and its configuration. */
static const char *const own_fields[] = {"status", "checked_against", "time_from", "resources_from", NULL};
static const char *const own_figures[] = {"registers",    "spill_stores", "spill_loads", "stack_bytes",
                                          "shared_bytes", "occupancy",    NULL};
static const char *const own_axes[] = {"suite", "case", "rival", "flags", "backend", "arch", "toolchain", NULL};

bool t4_is_document(const json_t *document)
{
    return json_object_get(json_array_get(json_object_get(document, "results"), 0), "configuration") ||
           json_object_get(document, "schema_version");
}

/* Leaves `microseconds` alone if no unit is named. */
static bool read_unit(const char *name, double *microseconds, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(name, units[i].name) == 0 || strcasecmp(name, units[i].short_name) == 0) {
            *microseconds = units[i].microseconds;
            return true;
        }
    }
    return !*name || error_input(err, "'%.40s' is no unit of time; use s, ms, us or ns", name);
}

static const json_t *measurement(const json_t *entry, const char *name)
{
    JSON_FOR_EACH (item, json_object_get(entry, "measurements"))
        if (strcasecmp(json_get_string(item, "name"), name) == 0)
            return item;
    return NULL;
}

/* The schema lets a value be a string. */
static double value_of(const json_t *item)
{
    const char *text = json_get_text(item, "value");
    char *end;

    if (!text)
        return json_get_figure(item, "value");
    double value = strtod(text, &end);
    return *text && !*end ? value : NAN;
}

static bool read_times(const json_t *document, const json_t *entry, json_t *result, Error *err)
{
    const json_t *times = json_object_get(entry, "times"), *runtimes = json_object_get(times, "runtimes");
    const json_t *time = measurement(entry, "time");
    double unit = 1e3, compile = json_get_figure(times, "compilation_time");

    if (!read_unit(json_get_string(json_object_get(document, "metadata"), "timeunit"), &unit, err))
        return false;
    double time_unit = unit;
    if (!read_unit(json_get_string(time, "unit"), &time_unit, err))
        return false;
    json_t *listed = json_array();
    VEC(double) samples = {0};
    JSON_FOR_EACH (sample, runtimes) {
        if (json_number_value(sample) > 0) {
            VEC_PUSH(NULL, samples, json_number_value(sample) * unit);
            json_array_append_new(listed, json_figure(json_number_value(sample) * unit));
        }
    }
    /* A failure's time is a word or a huge number. Otherwise kfarm's is the median, where others give the mean. */
    bool ran = text_equal(json_get_text(entry, "invalidity"), "correct") || samples.count;
    json_set_figure(result, "time_us",
                    samples.count ? statistics_quantile(samples.items, samples.count, 0.5)
                    : ran         ? value_of(time) * time_unit
                                  : NAN);
    json_set_text(result, "time_from", isnan(json_get_figure(result, "time_us")) ? NULL : "gpu");
    json_set_figure(result, "compile_ms",
                    (isnan(compile) ? json_get_figure(times, "compilation") : compile) * unit / 1e3);
    if (samples.count)
        json_object_set(result, "samples_us", listed);
    json_decref(listed);
    VEC_FREE(samples);
    return true;
}

static void read_own_fields(const json_t *entry, json_t *result)
{
    json_t *params = json_object_get(result, "params"), *passes = json_object(), *value;
    const char *name;
    void *unused;
    PassId pass;

    for (const char *const *field = own_fields; *field; field++)
        json_set_text(result, *field, json_get_text(entry, *field));
    for (const char *const *figure = own_figures; *figure; figure++)
        json_set_figure(result, *figure, value_of(measurement(entry, *figure)));
    for (const char *const *axis = own_axes; *axis; axis++) {
        if (*json_get_string(params, *axis))
            json_object_set(result, *axis, json_object_get(params, *axis));
        if (json_get_text(params, *axis))
            json_object_del(params, *axis);
    }
    json_object_foreach_safe (params, unused, name, value) {
        if (pass_parse(name, &pass)) {
            json_object_set(passes, name, value);
            json_object_del(params, name);
        }
    }
    json_object_set_new(result, "passes", passes);
}

static bool read_status(const json_t *entry, json_t *result, Error *err)
{
    const char *invalidity = json_get_string(entry, "invalidity");

    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        if (strcasecmp(invalidity, statuses[i].invalidity) != 0)
            continue;
        bool is_wrong = statuses[i].status == STATUS_UNCHECKED && json_get_figure(entry, "correctness") == 0;
        json_set_text(result, "status", status_name(is_wrong ? STATUS_WRONG : statuses[i].status));
        return true;
    }
    return error_input(err, "its 'invalidity' must be correct, compile, runtime, timeout, correctness or constraints");
}

json_t *t4_import_result(const json_t *document, const json_t *entry, Error *err)
{
    json_t *configuration = json_object_get(entry, "configuration"), *result = json_object();
    Timestamp finished;
    Error unused;

    if (!(json_is_object(configuration) || error_input(err, "it needs a 'configuration'")) ||
        !read_status(entry, result, err) || !read_times(document, entry, result, err)) {
        json_decref(result);
        return NULL;
    }
    json_object_set_new(result, "params", json_deep_copy(configuration));
    json_set_text(result, "backend", "vendor");
    json_set_text(result, "device", json_get_text(json_object_get(document, "metadata"), "device"));
    if (date_parse(json_get_string(entry, "timestamp"), &finished, &unused))
        json_set_text(result, "finished_at", finished.text);
    if (json_get_text(entry, "status"))
        read_own_fields(entry, result);
    return result;
}
