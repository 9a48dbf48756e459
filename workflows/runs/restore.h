/* A suite as a stored run had it, from the sources that the run kept. */
#ifndef WORKFLOWS_RUNS_RESTORE_H
#define WORKFLOWS_RUNS_RESTORE_H

#include "workflows/runs/lab.h"

/* Writes the files of the result's suite into the lab's folder, and loads it. `sources` gets their paths as the run has
 * them, which are relative to the suite; it may be NULL. */
bool restore_plan(Lab *lab, const json_t *result, Plan *plan, Strings *sources, Error *err);

/* The variant of `result` with the files of its day, to be compiled under `needs`. Fails unless they come to the very
 * source and headers that the result names. */
bool restore_variant(Lab *lab, const json_t *result, const Needs *needs, Variant *variant, Error *err);

#endif
