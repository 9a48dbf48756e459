/* From the facts that a winner's code relies on to the guards that the preloaded library checks. */
#ifndef WORKFLOWS_CAPTURE_GUARDS_H
#define WORKFLOWS_CAPTURE_GUARDS_H

#include "common/data/facts.h"
#include "common/data/launch.h"
#include "workflows/capture/addressing.h"
#include "workflows/capture/plan_file.h"

/* Fills the shapes and guards of `planned`, which has its symbol. Fails on a fact that cannot be guarded. */
bool guards_make(Arena *arena, const Facts *facts, const Launch *launch, const Addressing *addressing, Planned *planned,
                 Error *err);

/* The least that a distinct buffer must have, if it was saved with so many bytes. Some of those may be padding. */
uint64_t guarded_bytes(uint64_t saved);

/* Whether it relies on no more than the block and the dynamic shared memory. */
bool guards_are_general(const Planned *planned);

#endif
