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
} units[] = {{"seconds", "s", 1e6},       {"milliseconds", "ms", 1e3},      {"miliseconds", "ms", 1e3},
             {"microseconds", "us", 1.0}, {"microseconds", "\u00b5s", 1.0}, {"nanoseconds", "ns", 1e-3}};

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

/* A new reference. Tuners differ in whether they write 32, 32.0 or "32", and true or "true". */
static json_t *plain_value(const json_t *value)
{
    json_t *plain = json_is_string(value) ? json_loads(json_string_value(value), JSON_DECODE_ANY, NULL) : NULL;

    if (!json_is_number(plain) && !json_is_boolean(plain)) {
        json_decref(plain);
        plain = json_deep_copy(value);
    }
    double number = json_real_value(plain);
    if (!json_is_real(plain) || number != floor(number) || fabs(number) > 0x1p53)
        return plain;
    json_decref(plain);
    return json_integer((json_int_t)number);
}

/* NaN unless it is a number, in any of those spellings. */
static double number_of(const json_t *value)
{
    json_t *plain = plain_value(value);
    double number = json_is_number(plain)    ? json_number_value(plain)
                    : json_is_boolean(plain) ? json_is_true(plain)
                                             : NAN;

    json_decref(plain);
    return number;
}

static double value_of(const json_t *item)
{
    return number_of(json_object_get(item, "value"));
}

static bool is_in_time_unit(const json_t *item)
{
    double microseconds;
    Error unused;

    return *json_get_string(item, "unit") && read_unit(json_get_string(item, "unit"), &microseconds, &unused);
}

/* Kernel Tuner calls it time. KTT gives it another name, which `objectives` holds unless something else was tuned. */
static const json_t *time_measurement(const json_t *entry)
{
    if (measurement(entry, "time"))
        return measurement(entry, "time");
    JSON_FOR_EACH (objective, json_object_get(entry, "objectives"))
        if (json_is_string(objective) && is_in_time_unit(measurement(entry, json_string_value(objective))))
            return measurement(entry, json_string_value(objective));
    JSON_FOR_EACH (item, json_object_get(entry, "measurements"))
        if (is_in_time_unit(item))
            return item;
    return NULL;
}

/* The unit of `times`. A failure has no measurement, so entries from all over the file are asked in its place. */
static const char *unit_of_times(const json_t *document, const json_t *entry)
{
    enum { ENTRIES_ASKED = 64 };
    const json_t *entries = json_object_get(document, "results");
    const char *unit = json_get_string(json_object_get(document, "metadata"), "timeunit");
    size_t count = json_array_size(entries);

    unit = *unit ? unit : json_get_string(time_measurement(entry), "unit");
    for (size_t i = 0; !*unit && i < count; i += 1 + count / ENTRIES_ASKED)
        unit = json_get_string(time_measurement(json_array_get(entries, i)), "unit");
    return unit;
}

typedef VEC(double) Samples;

/* Leaves out those of a failure, which are 0 or null. */
static bool read_samples(const json_t *runtimes, double unit, Samples *samples, Error *err)
{
    if (runtimes && !json_is_array(runtimes) && !json_is_null(runtimes))
        return error_input(err, "its 'runtimes' must be a list of numbers");
    JSON_FOR_EACH (sample, runtimes) {
        double number = number_of(sample);
        if (isnan(number) && !json_is_null(sample))
            return error_input(err, "its 'runtimes' must be numbers, written as 1250.5");
        if (number > 0)
            VEC_PUSH(NULL, *samples, number * unit);
    }
    return true;
}

static bool read_times(const json_t *document, const json_t *entry, json_t *result, Error *err)
{
    const json_t *times = json_object_get(entry, "times"), *time = time_measurement(entry);
    const json_t *compile = json_object_get(times, "compilation_time");
    double unit = 1e3;
    Samples samples = {0};

    bool ok = read_unit(unit_of_times(document, entry), &unit, err);
    double time_unit = unit;
    ok = ok && read_unit(json_get_string(time, "unit"), &time_unit, err) &&
         read_samples(json_object_get(times, "runtimes"), unit, &samples, err);
    /* A failure's time is a word or a huge number. Otherwise kfarm's is the median, where others give the mean. */
    bool ran = strcasecmp(json_get_string(entry, "invalidity"), "correct") == 0;
    if (ok && ran && !samples.count && json_get_text(time, "value") && isnan(value_of(time)))
        ok = error_input(err, "its time '%.40s' is no number; write it as 1250.5", json_get_text(time, "value"));
    json_set_figure(result, "time_us",
                    samples.count ? statistics_quantile(samples.items, samples.count, 0.5)
                    : ran         ? value_of(time) * time_unit
                                  : NAN);
    json_set_text(result, "time_from", isnan(json_get_figure(result, "time_us")) ? NULL : "gpu");
    json_set_figure(result, "compile_ms",
                    number_of(compile ? compile : json_object_get(times, "compilation")) * unit / 1e3);
    if (samples.count)
        json_object_set_new(result, "samples_us", json_array());
    VEC_FOR_EACH (sample, samples)
        json_array_append_new(json_object_get(result, "samples_us"), json_figure(*sample));
    VEC_FREE(samples);
    return ok;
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
        bool is_wrong = statuses[i].status == STATUS_UNCHECKED && number_of(json_object_get(entry, "correctness")) == 0;
        json_set_text(result, "status", status_name(is_wrong ? STATUS_WRONG : statuses[i].status));
        return true;
    }
    return error_input(err, "its 'invalidity' must be correct, compile, runtime, timeout, correctness or constraints");
}

json_t *t4_import_result(const json_t *document, const json_t *entry, Error *err)
{
    json_t *configuration = json_object_get(entry, "configuration"), *result = json_object();
    json_t *value;
    const char *name;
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
    json_object_foreach (json_object_get(result, "params"), name, value)
        json_object_iter_set_new(json_object_get(result, "params"), json_object_key_to_iter(name), plain_value(value));
    return result;
}
