/* Two binaries take turns on one GPU, so that whatever drifts there slows both alike. */
#ifndef WORKFLOWS_REGRESS_DUEL_H
#define WORKFLOWS_REGRESS_DUEL_H

#include "common/data/result.h"
#include "workflows/runs/lab.h"

/* Their outputs are not checked. Gives the position to read it by. */
size_t duel_add(Lab *lab, const Needs *needs, const Variant *old, const Variant *new);

/* {"old": [[sample...]...], "new": likewise}, as a SecondLook has it. A side that could not be launched has
 * no rounds. NULL, with the reason, if the farm did not run it or the GPU was disturbed. */
json_t *duel_read(Results results, size_t position, const char **why);

#endif
