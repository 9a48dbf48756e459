/* Register allocation for the interpreter. */
#ifndef AGENT_SIM_DECODE_ROWS_H
#define AGENT_SIM_DECODE_ROWS_H

#include "agent/sim/program.h"

/* Renames the `count` rows that a routine's ops use to as few as it can, and sets `rows` and `unset_rows`.
 * A row from `first_temporary` on is never read by a lane whose guard kept it from being written. */
void sim_allocate_rows(Program *program, Routine *routine, uint32_t count, uint32_t first_temporary);

#endif
