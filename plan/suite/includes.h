/* The headers that a source could include, found without a compiler. Conditions and comments are ignored,
 * so it may name more than the compiler reads. */
#ifndef PLAN_SUITE_INCLUDES_H
#define PLAN_SUITE_INCLUDES_H

#include "common/base/vec.h"

typedef struct {
    Strings names;   /* in #include and __has_include */
    Strings defined; /* what its macros could name, should one be included */
    bool computed;   /* it has an #include MACRO */
} Includes;

Includes includes_scan(Arena *arena, const char *source);

/* Adds each word on the first line of `text` that could be a file's name. */
void includes_add_names(Arena *arena, const char *text, Strings *names);

#endif
