/* JSON as other programs save it. */
#ifndef COMMON_BASE_SAVED_JSON_H
#define COMMON_BASE_SAVED_JSON_H

#include "common/base/error.h"
#include "common/base/json.h"

/* By its name, or else by its first character. */
bool saved_json_is_likely(const char *path, const char *text);

/* Takes what saved_text_read gave. Reads Python's NaN and Infinity as null. */
json_t *saved_json_parse(const char *path, const char *text, Error *err);

#endif
