/* What the files that convert a T1 file share. */
#ifndef PLAN_SUITE_T1_PARTS_H
#define PLAN_SUITE_T1_PARTS_H

#include "common/base/yaml.h"

typedef struct {
    Arena *arena;
    const Yaml *kernel; /* the KernelSpecification */
    YamlList problem_size;
    Yaml *c, *params; /* the case that is being made, and its params */
    Error *err;
} T1;

/* With no value, the key is left out. */
void t1_put(T1 *t1, Yaml *map, const char *key, const Yaml *value);
void t1_put_text(T1 *t1, Yaml *map, const char *key, const char *text);

/* "" if it is missing. */
const char *t1_text(const Yaml *map, const char *key);

/* map[key]; NULL, with an error, if it is missing. */
const Yaml *t1_require(T1 *t1, const Yaml *map, const char *key);

/* Fails unless `node` is a map. T1 allows extra keys, so only a misspelling of one in `known` is refused. */
bool t1_check_map(T1 *t1, const Yaml *node, const char *const *known);
#define T1_CHECK_MAP(t1, node, ...) t1_check_map(t1, node, (const char *const[]){__VA_ARGS__, NULL})

/* The tuners' Python as an expression of a suite. The params must have been added. */
const char *t1_expression(T1 *t1, const char *python);

/* Likewise, at the node's line. NULL gives NULL, and a list or a map stays for the suite's reader to refuse. */
const Yaml *t1_expression_at(T1 *t1, const Yaml *node);

/* Replaces a name where it stands as a whole word. */
const char *t1_replace_word(T1 *t1, const char *text, const char *name, const char *replacement);

/* Adds the case's `args` and `globals`. */
bool t1_add_arguments(T1 *t1);

#endif
