/* Numbers as spreadsheets spell them: 1,234.5 and 1.234,5 and 1 234,5. */
#ifndef PLAN_SEARCH_SPELLING_H
#define PLAN_SEARCH_SPELLING_H

#include "common/base/arena.h"

/* As C spells it; NULL unless `cell` is a number whose decimal mark is `mark`, a point or a comma. */
const char *spelling_plain(Arena *arena, const char *cell, char mark);

/* The only decimal mark with which `cell` is a number, or 0. */
char spelling_mark(Arena *arena, const char *cell);

#endif
