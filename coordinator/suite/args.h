/* Reads a case's `args`, `globals` and `tolerance`. */
#ifndef COORDINATOR_SUITE_ARGS_H
#define COORDINATOR_SUITE_ARGS_H

#include "coordinator/suite/suite.h"

/* The sizes and axes must have been read. */
bool args_read(Arena *arena, Case *c, Error *err);

#endif
