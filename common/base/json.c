#include "common/base/json.h"

#include <math.h>

json_t *json_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();

    if (string)
        return string;
    char *ascii = memory_strdup(text);
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_strings(Strings strings)
{
    json_t *array = json_array();

    VEC_FOR_EACH (string, strings)
        json_array_append_new(array, json_text(*string));
    return array;
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

json_t *json_get_by_part(const json_t *object, const char *key, size_t length)
{
    Text whole = {0};

    text_add_bytes(&whole, key, length);
    json_t *value = json_object_get(object, text_string(&whole));
    text_free(&whole);
    return value;
}

const char *json_get_string(const json_t *object, const char *key)
{
    const char *text = json_get_text(object, key);

    return text ? text : "";
}

int64_t json_get_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double json_get_figure(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool json_get_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text));
}

void json_set_int(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void json_set_figure(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_figure(value));
}

void json_set_bool(json_t *object, const char *key, bool value)
{
    json_object_set_new(object, key, json_boolean(value));
}

void json_append_text(json_t *object, const char *key, const char *text)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), json_text(text));
}

static int add_to_text(const char *bytes, size_t size, void *text)
{
    text_add_bytes(text, bytes, size);
    return 0;
}

void json_write(Text *text, const json_t *value)
{
    json_dump_callback(value, add_to_text, text, JSON_COMPACT | JSON_ENCODE_ANY);
}

void json_write_plain(Text *text, const json_t *value)
{
    if (json_is_string(value))
        text_add(text, json_string_value(value));
    else if (value && !json_is_null(value))
        json_dump_callback(value, add_to_text, text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

/* No other string starts with a NUL: the parser refuses one. */
json_t *json_verbatim(Text text)
{
    Text marked = {0};

    text_add_bytes(&marked, "", 1);
    text_add_bytes(&marked, text_string(&text), text.length);
    json_t *value = json_stringn_nocheck(marked.data, marked.length);
    text_free(&marked);
    text_free(&text);
    return value;
}

void json_write_answer(Text *text, json_t *object)
{
    const char *key, *joint = "";
    json_t *value;

    text_add(text, "{");
    json_object_foreach (object, key, value) {
        text_add(text, joint);
        json_write_string(text, key);
        text_add(text, ": ");
        if (json_string_length(value) && !*json_string_value(value))
            text_add_bytes(text, json_string_value(value) + 1, json_string_length(value) - 1);
        else
            json_dump_callback(value, add_to_text, text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        joint = ", ";
    }
    text_add(text, "}");
}

void json_write_string(Text *text, const char *string)
{
    const char *end = string;

    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (*end) {
        json_t *value = json_text(string);
        json_write(text, value);
        json_decref(value);
        return;
    }
    text_add_bytes(text, "\"", 1);
    text_add_bytes(text, string, (size_t)(end - string));
    text_add_bytes(text, "\"", 1);
}

void json_write_sorted(Text *text, const json_t *value)
{
    json_dump_callback(value, add_to_text, text, JSON_COMPACT | JSON_ENCODE_ANY | JSON_SORT_KEYS);
}

Hash json_hash(const json_t *value)
{
    Text text = {0};

    json_write_sorted(&text, value);
    Hash hash = hash_string(text_string(&text));
    text_free(&text);
    return hash;
}
