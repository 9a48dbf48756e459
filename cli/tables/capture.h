/* What `capture`, `exec` and the tuning of a capture say. A program's standard output is its own. */
#ifndef CLI_TABLES_CAPTURE_H
#define CLI_TABLES_CAPTURE_H

#include "workflows/capture/capture.h"
#include "workflows/capture/exec.h"
#include "workflows/capture/planner.h"

void capture_print(Arena *arena, const Capture *capture);

/* `gpu_us` is that of the whole program, or 0 if only the cases are known. */
void plan_print(Arena *arena, TunedCases cases, double gpu_us, const char *plan, Strings program);
json_t *plan_json(TunedCases cases, const char *plan);

void execution_print(Arena *arena, const Execution *execution);
json_t *execution_json(const Execution *execution);

#endif
