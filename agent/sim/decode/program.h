/* From a kernel's PTX to the ops that run it. */
#ifndef AGENT_SIM_DECODE_PROGRAM_H
#define AGENT_SIM_DECODE_PROGRAM_H

#include "agent/sim/program.h"

/* Fails only on a kernel that no GPU could launch. An instruction that cannot be run fails when it is reached. */
Program *program_new(const Sim *sim, const PtxFunction *entry, Error *err);

#endif
