/* Ending a launch from within an op. These fill the block's report and do not return. */
#ifndef AGENT_SIM_STOP_H
#define AGENT_SIM_STOP_H

#include "agent/sim/machine.h"

/* The message says where, in which thread, and then what `format` says. */
_Noreturn void sim_fault(const Warp *warp, const Op *op, unsigned lane, FaultKind kind, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* Notes an `uninitialized` fault and returns. A read that comes too early looks just like one of unwritten memory,
 * until the write comes and shows it to be a race, which is the better report. Any other end of the block, and
 * sim_confirm, report what was noted. */
void sim_suspect(const Warp *warp, const Op *op, unsigned lane, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void sim_confirm(SimBlock *block);

/* Words a race that is a fault only if sim_raise is later given the number that this returns. */
uint32_t sim_defer(const Warp *warp, const Op *op, unsigned lane, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
_Noreturn void sim_raise(SimBlock *block, uint32_t deferred);

/* Ends this attempt at the launch, with no report. */
_Noreturn void sim_abandon(const Warp *warp);

/* For a status other than a fault. */
_Noreturn void sim_stop(const Warp *warp, const Op *op, Status status, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

typedef struct {
    char text[64];
} Phrase;

/* "thread (1,2,0)" */
Phrase sim_name_thread(const SimRun *launch, unsigned thread);

/* "block (1,0,0)" */
Phrase sim_name_block(const SimBlock *block);

/* "line 7", or "line 120 of the PTX" where the source's is unknown. */
Phrase sim_name_line(const Op *op);

#endif
