#include "results/store/import.h"

#include "common/data/entry_name.h"
#include "common/data/status.h"
#include "results/store/store.h"

#include <math.h>

enum { VARIANT_DIGITS = 12 };

static const char *const required[] = {"suite", "case", "arch", "status", NULL};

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

static bool is_list(const json_t *value)
{
    return json_is_array(value);
}

static bool is_flag(const json_t *value)
{
    return json_is_boolean(value);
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
        bool (*fits)(const json_t *value);
        const char *what;
    } types[] = {
        [RESULT_TYPE_TEXT] = {is_text, "text"},
        [RESULT_TYPE_STATUS] = {is_text, "text"},
        [RESULT_TYPE_FLAG] = {is_flag, "true or false"},
        [RESULT_TYPE_COUNT] = {is_count, "a whole number from 0 up"},
        [RESULT_TYPE_AMOUNT] = {is_amount, "a number from 0 up"},
        [RESULT_TYPE_OBJECT] = {is_object, "an object"},
        [RESULT_TYPE_LIST] = {is_list, "a list"},
        [RESULT_TYPE_AMOUNTS] = {is_amounts, "a list of times"},
    };
    Status status;

    for (const char *const *field = required; *field; field++)
        if (!*json_get_string(result, *field))
            return error_input(err, "it needs '%s', as text", *field);
    for (const ResultFieldInfo *field = result_fields; field < result_fields + RESULT_FIELD_COUNT; field++)
        if (is_given(result, field->key) && !types[field->type].fits(json_object_get(result, field->key)))
            return error_input(err, "its '%s' must be %s, or null", field->key, types[field->type].what);
    return status_parse(json_get_text(result, "status"), &status) ||
           error_input(err, "kfarm has no status '%.40s'", json_get_text(result, "status"));
}

void import_complete(json_t *result)
{
    static const char *const identifying[] = {"suite", "case", "params", "flags", "passes", "backend", "rival"};
    json_t *identity = json_object();

    for (const ResultFieldInfo *field = result_fields; field < result_fields + RESULT_FIELD_COUNT; field++) {
        if (field->type == RESULT_TYPE_OBJECT && field->role == ROLE_IDENTITY && !is_given(result, field->key))
            json_object_set_new(result, field->key, json_object());
        if (field->type == RESULT_TYPE_COUNT && json_is_real(json_object_get(result, field->key)))
            json_set_int(result, field->key, (int64_t)json_get_figure(result, field->key));
    }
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
    entry_shorten_names(result);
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
