/* The table from shape to winner that --export writes for a case of several shapes. */
#ifndef WORKFLOWS_SHAPES_TABLE_H
#define WORKFLOWS_SHAPES_TABLE_H

#include "common/base/error.h"
#include "common/base/json.h"

/* Writes shapes.json and shapes.h. Each of `searches` has "shape", "best" and "folder". */
bool shape_table_write(Arena *arena, const json_t *searches, const char *folder, Error *err);
/* Before a shape's folder gets other code, which an earlier table would describe wrongly. */
void shape_table_remove(Arena *arena, const char *folder);

#endif
