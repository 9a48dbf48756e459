/* Which lines of two versions of the sources are the same place. Lines with the same text are, in their order or moved.
 * The lines between such pairs were edited, and each such stretch is one place. */
#ifndef WORKFLOWS_EXPLAIN_LINE_MATCH_H
#define WORKFLOWS_EXPLAIN_LINE_MATCH_H

#include "common/base/vec.h"

/* Gives each line, counted from 0, the number of its place. The numbers are below the sum of the two counts. */
void line_match(Arena *arena, Strings old, Strings new, unsigned *old_places, unsigned *new_places);

#endif
