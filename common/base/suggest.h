/* The end of a message about an unknown name. */
#ifndef COMMON_BASE_SUGGEST_H
#define COMMON_BASE_SUGGEST_H

#include "common/base/vec.h"

typedef struct {
    char text[640];
} Suggestion;

/* "; did you mean 'X'?" for a near miss, else "; known: A, B, C", or "" when nothing is known. */
Suggestion suggest(const char *unknown, Strings known);

/* The same, from a list that ends with NULL. */
Suggestion suggest_from(const char *unknown, const char *const *known);

#endif
