/* Compiler flags and command lines as words. */
#ifndef COMMON_BASE_WORDS_H
#define COMMON_BASE_WORDS_H

#include "common/base/error.h"
#include "common/base/vec.h"

/* Splits at blanks, except within quotes, which are dropped as a shell would. Nothing is expanded. */
bool words_split(Arena *arena, const char *text, Strings *words, Error *err);

/* A line that a POSIX shell would take as these words. */
const char *words_join(Arena *arena, Strings words);

/* The opposite of words_join. Unlike words_split, it keeps empty words. */
Strings words_unjoin(Arena *arena, const char *line);

#endif
