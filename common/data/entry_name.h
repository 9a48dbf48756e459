/* The names by which people know kernels, from their mangled symbols. */
#ifndef COMMON_DATA_ENTRY_NAME_H
#define COMMON_DATA_ENTRY_NAME_H

#include "common/base/json.h"

/* With its parameters, and without a return type. A symbol that is not mangled, or is too long for the C++ run-time
 * library, stays as it is. */
char *entry_demangle(Arena *arena, const char *symbol);

/* As the source spells it: with its named namespaces, and without a return type or parameters. */
const char *entry_source_name(Arena *arena, const char *symbol);

/* With its parameters, and the same in every checkout, release of CUB or Thrust, and way of linking. */
const char *entry_signature(Arena *arena, const char *symbol);
const char *entry_without_parameters(Arena *arena, const char *name);

/* The name of the source file, for the symbols that nvcc puts it in; else NULL. Its punctuation is lost. */
const char *entry_file(Arena *arena, const char *symbol);

enum { LONGEST_PLAIN_ENTRY = 200 };

/* Gives a longer template, or its symbol, a hash in place of its arguments: "ns::kernel<...0123456789>". It keeps a
 * case's "SOURCE:" before that and a shape's "@n=4" behind it, and returns any other name as it is. Histories are
 * stored under these names, so the rule must never change. */
const char *entry_shorten(Arena *arena, const char *name);

/* Whether the name ends as those do that entry_shorten makes. */
bool entry_is_shortened(const char *name);

/* Shortens the `case` and the `entry` of a result, or of what will become one. */
void entry_shorten_names(json_t *result);

#endif
