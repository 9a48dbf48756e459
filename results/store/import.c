#include "results/store/import.h"

#include "common/data/status.h"
#include "results/store/store.h"

#include <math.h>

enum { VARIANT_DIGITS = 12 };

static const char *const required[] = {"suite", "case", "arch", "status", NULL};
static const char *const texts[] = {"variant", "rival",     "entry",          "flags",     "backend", "toolchain",
                                    "device",  "front_end", "resources_from", "time_from", NULL};
static const char *const counts[] = {"registers",    "spill_stores", "spill_loads",         "stack_bytes",
                                     "shared_bytes", "code_bytes",   "thread_instructions", NULL};
static const char *const amounts[] = {"occupancy", "compile_ms", "time_us", "baseline_time_us", "sim_seconds", NULL};
static const char *const objects[] = {"params", "passes", "sizes", NULL};
static const char *const samples[] = {"samples_us", NULL};

static bool is_text(const json_t *value)
{
    return json_is_string(value);
}

static bool is_amount(const json_t *value)
{
    return json_is_number(value) && json_number_value(value) >= 0;
}

static bool is_count(const json_t *value)
{
    return is_amount(value) && json_number_value(value) == floor(json_number_value(value)) &&
           json_number_value(value) < (double)INT64_MAX;
}

static bool is_object(const json_t *value)
{
    return json_is_object(value);
}

static bool is_amounts(const json_t *value)
{
    JSON_FOR_EACH (item, value)
        if (!is_amount(item))
            return false;
    return json_is_array(value);
}

static bool is_given(const json_t *result, const char *field)
{
    return json_object_get(result, field) && !json_is_null(json_object_get(result, field));
}

bool import_check(const json_t *result, Error *err)
{
    static const struct {
        const char *const *fields;
        bool (*fits)(const json_t *value);
        const char *what;
    } kinds[] = {{texts, is_text, "text"},
                 {counts, is_count, "a whole number from 0 up"},
                 {amounts, is_amount, "a number from 0 up"},
                 {objects, is_object, "an object"},
                 {samples, is_amounts, "a list of times"}};
    Status status;

    for (const char *const *field = required; *field; field++)
        if (!*json_get_string(result, *field))
            return error_input(err, "it needs '%s', as text", *field);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (const char *const *field = kinds[i].fields; *field; field++)
            if (is_given(result, *field) && !kinds[i].fits(json_object_get(result, *field)))
                return error_input(err, "its '%s' must be %s, or null", *field, kinds[i].what);
    return status_parse(json_get_text(result, "status"), &status) ||
           error_input(err, "kfarm has no status '%.40s'", json_get_text(result, "status"));
}

void import_complete(json_t *result)
{
    static const char *const identifying[] = {"suite", "case", "params", "flags", "passes", "backend", "rival"};
    json_t *identity = json_object();

    for (const char *const *field = objects; *field; field++)
        if (!is_given(result, *field))
            json_object_set_new(result, *field, json_object());
    for (const char *const *field = counts; *field; field++)
        if (json_is_real(json_object_get(result, *field)))
            json_set_int(result, *field, (int64_t)json_get_figure(result, *field));
    if (!is_given(result, "flags"))
        json_set_text(result, "flags", "");
    if (!is_given(result, "remarks"))
        json_object_set_new(result, "remarks", json_array());
    for (size_t i = 0; i < COUNT_OF(identifying); i++)
        if (is_given(result, identifying[i]))
            json_object_set(identity, identifying[i], json_object_get(result, identifying[i]));
    Hash id = json_hash(identity);
    id.hex[VARIANT_DIGITS] = '\0';
    if (!is_given(result, "variant"))
        json_set_text(result, "variant", id.hex);
    json_decref(identity);
}

void import_store(Db *db, int64_t run, int64_t position, json_t *result)
{
    import_complete(result);
    json_set_int(result, "run", run);
    json_set_int(result, "position", position);
    json_set_text(result, "series", store_series_id(store_series_stem(result).hex, result).hex);
    db_insert_whole_result(db, result);
}

void import_set_date(Db *db, int64_t run, const char *started_at)
{
    db_write(db, "UPDATE run SET started_at = ? WHERE id = ?", "si", started_at, run);
}
