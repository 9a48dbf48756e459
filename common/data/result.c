#include "common/data/result.h"

#include <assert.h>
#include <math.h>
#include <string.h>

const ResultFieldInfo result_fields[RESULT_FIELD_COUNT] = {
#define X(id, name, type, role, unit, worse, label) \
    {RESULT_##id == RESULT_CASE ? "case" : #name,   \
     #name,                                         \
     unit,                                          \
     label,                                         \
     offsetof(Result, name),                        \
     RESULT_TYPE_##type,                            \
     ROLE_##role,                                   \
     WORSE_##worse},
    RESULT_FIELDS(X)
#undef X
};

#define MEMBER(Type, result, field) (*(Type *)((char *)(result) + result_fields[field].offset))

Result result_unknown(void)
{
    Result result = {.position = -1, .status = STATUS_NOT_RUN};

    for (ResultField field = 0; field < RESULT_FIELD_COUNT; field++)
        if (result_field_is_figure(field))
            MEMBER(double, &result, field) = NAN;
    return result;
}

void result_set_number(Result *result, ResultField field, double number)
{
    if (result_field_is_figure(field))
        MEMBER(double, result, field) = number;
    else if (result_fields[field].type == RESULT_TYPE_FLAG)
        MEMBER(bool, result, field) = number != 0;
}

void result_set_text(Result *result, ResultField field, const char *text)
{
    if (result_fields[field].type == RESULT_TYPE_TEXT)
        MEMBER(const char *, result, field) = text;
    else if (result_fields[field].type == RESULT_TYPE_STATUS)
        status_parse(text, &MEMBER(Status, result, field));
    else if (result_field_is_json(field))
        MEMBER(ResultJson, result, field) = (ResultJson){.text = text};
}

static void set_from_json(Result *result, ResultField field, const json_t *value)
{
    if (result_field_is_json(field))
        MEMBER(ResultJson, result, field).value = json_is_object(value) || json_is_array(value) ? value : NULL;
    else if (result_fields[field].type == RESULT_TYPE_FLAG)
        MEMBER(bool, result, field) = json_is_true(value);
    else if (json_is_number(value))
        result_set_number(result, field, json_number_value(value));
    else
        result_set_text(result, field, json_string_value(value));
}

Result result_from_json(const json_t *json)
{
    Result result = result_unknown();

    result.json = json;
    result.id = json_get_int(json, "id");
    result.run = json_get_int(json, "run");
    if (json_is_integer(json_object_get(json, "position")))
        result.position = json_get_int(json, "position");
    for (ResultField field = 0; field < RESULT_FIELD_COUNT; field++)
        set_from_json(&result, field, json_object_get(json, result_fields[field].key));
    return result;
}

Results results_from_json(Arena *arena, const json_t *list)
{
    size_t count = json_array_size(list);
    Results results = {ARENA_ARRAY(arena, Result, count), count, count};

    JSON_FOR_EACH (json, list)
        results.items[json_index] = result_from_json(json);
    return results;
}

bool result_field_find(const char *key, ResultField *field)
{
    for (ResultField candidate = 0; candidate < RESULT_FIELD_COUNT; candidate++) {
        if (text_equal(key, result_fields[candidate].key)) {
            *field = candidate;
            return true;
        }
    }
    return false;
}

double result_figure(const Result *result, ResultField field)
{
    assert(result_field_is_figure(field));
    return result ? MEMBER(const double, result, field) : NAN;
}

static json_t *parsed(ResultJson json)
{
    json_t *value = json.text ? json_loads(json.text, 0, NULL) : json_incref((json_t *)json.value);

    return value ? value : json_null();
}

json_t *result_get(const Result *result, ResultField field)
{
    if (!result)
        return json_null();
    switch (result_fields[field].type) {
    case RESULT_TYPE_TEXT:
        return json_text(MEMBER(const char *const, result, field));
    case RESULT_TYPE_STATUS:
        return json_text(status_name(MEMBER(const Status, result, field)));
    case RESULT_TYPE_FLAG:
        return json_boolean(MEMBER(const bool, result, field));
    case RESULT_TYPE_COUNT:
        if (fabs(result_figure(result, field)) < (double)INT64_MAX)
            return json_integer((json_int_t)result_figure(result, field));
        return json_figure(result_figure(result, field));
    case RESULT_TYPE_AMOUNT:
        return json_figure(result_figure(result, field));
    default:
        return parsed(MEMBER(const ResultJson, result, field));
    }
}

/* Texts that differ may still hold one value, with its keys in another order. */
static bool json_members_equal(ResultJson a, ResultJson b)
{
    if (a.text && text_equal(a.text, b.text))
        return true;
    json_t *first = parsed(a), *second = parsed(b);
    bool equal = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return equal;
}

bool result_field_equal(const Result *a, const Result *b, ResultField field)
{
    switch (result_fields[field].type) {
    case RESULT_TYPE_TEXT: {
        const char *first = MEMBER(const char *const, a, field), *second = MEMBER(const char *const, b, field);
        return first == second || text_equal(first, second);
    }
    case RESULT_TYPE_STATUS:
        return MEMBER(const Status, a, field) == MEMBER(const Status, b, field);
    case RESULT_TYPE_FLAG:
        return MEMBER(const bool, a, field) == MEMBER(const bool, b, field);
    case RESULT_TYPE_COUNT:
    case RESULT_TYPE_AMOUNT: {
        double first = result_figure(a, field), second = result_figure(b, field);
        return first == second || (isnan(first) && isnan(second));
    }
    default:
        return json_members_equal(MEMBER(const ResultJson, a, field), MEMBER(const ResultJson, b, field));
    }
}

bool result_has_samples(const Result *result)
{
    const char *text = result->samples_us.text;

    return text ? strpbrk(text, "0123456789") != NULL : json_array_size(result->samples_us.value) > 0;
}

ResultAmounts result_samples(const Result *result)
{
    json_t *list = parsed(result->samples_us);
    ResultAmounts samples = {0};

    JSON_FOR_EACH (sample, list)
        VEC_PUSH(NULL, samples, json_number_value(sample));
    json_decref(list);
    return samples;
}

const char *result_no_estimate_remark(const json_t *result)
{
    JSON_FOR_EACH (remark, json_object_get(result, "remarks"))
        if (json_is_string(remark) && text_starts_with(json_string_value(remark), NO_ESTIMATE_REMARK))
            return json_string_value(remark);
    return NULL;
}
