#include "common/base/record.h"

#include <string.h>

/* Every VEC has this layout. It is copied in and out, so that no pointer is read through another type. */
typedef VEC(char) AnyList;

static json_t *encode_list(const Record *record, const void *place)
{
    AnyList list;
    json_t *array = json_array();

    memcpy(&list, place, sizeof list);
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(array, record_encode(record, list.items + i * record->size));
    return array;
}

static json_t *encode_numbers(const Numbers *numbers)
{
    json_t *array = json_array();

    VEC_FOR_EACH (number, *numbers)
        json_array_append_new(array, json_integer((json_int_t)*number));
    return array;
}

static json_t *encode_field(const Field *field, const void *place)
{
    switch (field->kind) {
    case FIELD_STRINGS:
        return json_strings(*(const Strings *)place);
    case FIELD_NUMBERS:
        return encode_numbers(place);
    case FIELD_BOOL:
        return json_boolean(*(const bool *)place);
    case FIELD_UNSIGNED:
        return json_integer(*(const unsigned *)place);
    case FIELD_U64:
        return json_integer(*(const int64_t *)place);
    case FIELD_DOUBLE:
        return json_figure(*(const double *)place);
    case FIELD_RECORD:
        return record_encode(field->record, place);
    case FIELD_LIST:
        return encode_list(field->record, place);
    default:
        return json_text(*(const char *const *)place);
    }
}

static bool is_zero(const json_t *value)
{
    return !json_is_string(value) && !json_is_true(value) && json_number_value(value) == 0 &&
           json_array_size(value) == 0 && json_object_size(value) == 0;
}

json_t *record_encode(const Record *record, const void *object)
{
    json_t *json = json_object();

    for (const Field *field = record->fields; field < record->fields + record->field_count; field++) {
        json_t *value = encode_field(field, (const char *)object + field->offset);
        if (is_zero(value))
            json_decref(value);
        else
            json_object_set_new_nocheck(json, field->name, value);
    }
    return json;
}

static bool decode_list(Arena *arena, const Record *record, const json_t *array, void *place, Error *err)
{
    size_t count = json_array_size(array);
    AnyList list = {.items = arena_alloc(arena, count, record->size), .count = count, .capacity = count};

    memcpy(place, &list, sizeof list);
    for (size_t i = 0; i < count; i++)
        if (!record_decode(arena, record, json_array_get(array, i), list.items + i * record->size, err))
            return false;
    return json_is_array(array);
}

static bool decode_strings(Arena *arena, const json_t *array, Strings *strings)
{
    JSON_FOR_EACH (item, array) {
        if (!json_is_string(item))
            return false;
        VEC_PUSH(arena, *strings, arena_strdup(arena, json_string_value(item)));
    }
    return json_is_array(array);
}

static bool decode_numbers(Arena *arena, const json_t *array, Numbers *numbers)
{
    JSON_FOR_EACH (item, array) {
        if (!json_is_integer(item))
            return false;
        VEC_PUSH(arena, *numbers, (uint64_t)json_integer_value(item));
    }
    return json_is_array(array);
}

static bool decode_field(Arena *arena, const Field *field, const json_t *value, void *place, Error *err)
{
    json_int_t integer = json_integer_value(value);

    switch (field->kind) {
    case FIELD_STRINGS:
        return decode_strings(arena, value, place);
    case FIELD_NUMBERS:
        return decode_numbers(arena, value, place);
    case FIELD_BOOL:
        *(bool *)place = json_is_true(value);
        return json_is_boolean(value);
    case FIELD_UNSIGNED:
        *(unsigned *)place = (unsigned)integer;
        return json_is_integer(value) && integer >= 0 && integer <= (field->limit ? field->limit - 1 : UINT32_MAX);
    case FIELD_U64:
        *(int64_t *)place = integer;
        return json_is_integer(value);
    case FIELD_DOUBLE:
        *(double *)place = json_number_value(value);
        return json_is_number(value);
    case FIELD_RECORD:
        return record_decode(arena, field->record, value, place, err);
    case FIELD_LIST:
        return decode_list(arena, field->record, value, place, err);
    default:
        if (!json_is_string(value))
            return false;
        *(const char **)place = arena_strdup(arena, json_string_value(value));
        return field->kind != FIELD_HASH || hash_is_valid(json_string_value(value));
    }
}

bool record_decode(Arena *arena, const Record *record, const json_t *json, void *object, Error *err)
{
    memset(object, 0, record->size);
    if (!json_is_object(json))
        return error_input(err, "a record is missing or malformed");
    for (const Field *field = record->fields; field < record->fields + record->field_count; field++) {
        const json_t *value = json_object_get(json, field->name);
        if (value ? !decode_field(arena, field, value, (char *)object + field->offset, err) : field->kind == FIELD_TEXT)
            return error_input(err, "the field '%s' is missing or malformed", field->name);
    }
    return true;
}
