/* A suite as a stored run had it, from the sources that the run kept. */
#ifndef WORKFLOWS_REGRESS_RESTORE_H
#define WORKFLOWS_REGRESS_RESTORE_H

#include "workflows/regress/inquiry.h"

/* The variant of `result` with the files of its day, to be compiled under `needs`. Fails unless they come to the very
 * source and headers that the result names. */
bool restore_variant(Inquiry *inquiry, const json_t *result, const Needs *needs, Variant *variant, Error *err);

#endif
