/* A plan's winner: its guards, and its code. */
#ifndef PRELOAD_WINNER_H
#define PRELOAD_WINNER_H

#include "preload/kernels.h"

/* What one of a winner's offsets leads to. */
const char *winner_part(uint64_t offset);

/* Gives the first guard that fails. */
Reason winner_check(const PlanWinner *winner, const Kernel *kernel, const Call *call);

/* Loads the code as a module of its own, which reaches each variable at the given address. NULL on failure. */
void *winner_load(const PlanWinner *winner, const uint64_t *addresses, void **module);

/* The call with the winner's function and shape. */
Call winner_call(const PlanWinner *winner, void *function, const Call *call);

#endif
