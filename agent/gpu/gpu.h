/* A GPU as a Device. A fault or a hang poisons the process: the outcome then says "retire". */
#ifndef AGENT_GPU_GPU_H
#define AGENT_GPU_GPU_H

#include "agent/run/device.h"

/* Fails unless a known-good kernel gives the right answer on it. */
Device *gpu_open(int index, Error *err);

#endif
