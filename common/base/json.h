/* jansson, and short forms of what kfarm does with it. Every getter accepts NULL and a missing key. */
#ifndef COMMON_BASE_JSON_H
#define COMMON_BASE_JSON_H

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/base/vec.h"

#include <jansson.h>

/* A string from text of any origin: bytes that are not UTF-8 become '?'. NULL gives null. */
json_t *json_text(const char *text);

/* null for NaN and the infinities, which JSON lacks. */
json_t *json_figure(double value);
json_t *json_strings(Strings strings);

const char *json_get_text(const json_t *object, const char *key); /* NULL if it is no string */
const char *json_get_string(const json_t *object, const char *key) __attribute__((returns_nonnull)); /* else "" */
int64_t json_get_int(const json_t *object, const char *key);   /* 0 if it is no integer */
double json_get_figure(const json_t *object, const char *key); /* NaN if it is no number */
bool json_get_bool(const json_t *object, const char *key);

/* For a key that is part of a longer text. Jansson has its own only from 2.14, which Ubuntu 22.04 lacks. */
json_t *json_get_by_part(const json_t *object, const char *key, size_t length);

void json_set_text(json_t *object, const char *key, const char *text);
void json_set_int(json_t *object, const char *key, int64_t value);
void json_set_figure(json_t *object, const char *key, double value);
void json_set_bool(json_t *object, const char *key, bool value);

/* Appends to the array under `key`, which is made if it is missing. */
void json_append_text(json_t *object, const char *key, const char *text);

/* Appends the compact form, which keeps every bit of a number. */
void json_write(Text *text, const json_t *value);

/* Appends the form that users read: 15 digits, so that 0.1 stays 0.1. A string is written bare and null not at all. */
void json_write_plain(Text *text, const json_t *value);

/* Takes JSON that is text already. It may only be a member of an object that goes to json_write_answer. */
json_t *json_verbatim(Text text);
void json_write_answer(Text *text, json_t *object);

/* Appends a string in quotes, as json_text and json_write would. */
void json_write_string(Text *text, const char *string);

/* These two are the same for equal values, whatever the order of their keys. */
void json_write_sorted(Text *text, const json_t *value);
Hash json_hash(const json_t *value);

/* `item` is each element of the array in turn. */
#define JSON_FOR_EACH(item, array)                                         \
    for (size_t item##_index = 0, item##_go = 1; item##_go; item##_go = 0) \
        for (json_t * item; (item = json_array_get(array, item##_index)); item##_index++)

#endif
