/* A YAML file as a tree that knows its lines. Duplicate keys are refused; anchors and merge keys are resolved. */
#ifndef COMMON_BASE_YAML_H
#define COMMON_BASE_YAML_H

#include "common/base/error.h"
#include "common/base/vec.h"

enum { YAML_MAX_BYTES = 16 << 20, YAML_MAX_DEPTH = 32, YAML_MAX_NODES = 4000000 /* with aliases expanded */ };

/* Text that was pasted from a web page has these, and YAML does not take them for spaces. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_BREAK_SPACE_ADVICE "this line has a non-breaking space; replace each with a plain one"

typedef struct Yaml Yaml;
typedef VEC(const Yaml *) YamlList;

struct Yaml {
    enum { YAML_NULL, YAML_SCALAR, YAML_LIST, YAML_MAP } kind;
    const char *file;
    unsigned line;
    const char *text; /* "" for a list or a map */
    bool quoted;
    YamlList items; /* a list's items, or a map's values */
    YamlList keys;  /* a map's keys, beside its values */
    size_t weight;  /* nodes below this one, with aliases expanded */
};

/* An empty file gives a YAML_NULL node. A NUL must follow `bytes`. */
const Yaml *yaml_load(Arena *arena, const char *path, Error *err);
const Yaml *yaml_parse(Arena *arena, const char *path, const char *bytes, size_t size, Error *err);

/* NULL if `map` is NULL, lacks the key, or has null under it. */
const Yaml *yaml_get(const Yaml *map, const char *key);

/* Where `key` stands in the map, or the number of keys. */
size_t yaml_find(const Yaml *map, const char *key);

/* A node that messages lay at the line of `origin`. */
Yaml *yaml_new(Arena *arena, const Yaml *origin, int kind, const char *text);

/* Adds the key or replaces its value. */
void yaml_put(Arena *arena, Yaml *map, const Yaml *key, const Yaml *value);

#define yaml_error(err, node, ...) error_at(err, (node)->file, (node)->line, __VA_ARGS__)

/* Fails unless `node` is a map with keys from `known`, which ends with NULL. `what` is "a case", say. */
bool yaml_check_keys(const Yaml *node, const char *what, const char *const *known, Error *err);

/* Each reads map[key], and leaves the output alone if that is missing. */
bool yaml_get_text(const Yaml *map, const char *key, const char **text, Error *err);
bool yaml_get_bool(const Yaml *map, const char *key, bool *value, Error *err);
bool yaml_get_number(const Yaml *map, const char *key, double low, double high, double *value, Error *err);
bool yaml_get_count(const Yaml *map, const char *key, unsigned low, unsigned high, unsigned *value, Error *err);
bool yaml_get_strings(Arena *arena, const Yaml *map, const char *key, Strings *strings, Error *err);

/* The position of map[key] in `choices`, which ends with NULL; letter case does not count. */
bool yaml_get_choice(const Yaml *map, const char *key, const char *const *choices, unsigned *index, Error *err);

/* true, yes or on; false, no or off; in any letter case. */
bool yaml_parse_bool(const char *text, bool *value);

/* A list's items; a lone value counts as a list of one, and NULL as an empty one. */
YamlList yaml_as_list(Arena *arena, const Yaml *node);

/* Fails unless the node is one value, and says so if YAML split it at a comma. */
bool yaml_check_scalar(const Yaml *node, const char *what, Error *err);

#endif
