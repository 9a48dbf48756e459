/* Runs a few lines of PTX on the simulator. */
#ifndef TESTS_SIM_TRIAL_H
#define TESTS_SIM_TRIAL_H

#include "agent/sim/sim.h"

enum { TRIAL_WORDS = 4096 };

/* Whatever is left zero has a default: one block of one warp, on one host thread. */
typedef struct {
    const char *module; /* declarations before the kernel */
    /* The kernel's body, from line 5 of the PTX. It has %r0-9, %rd0-9, %f0-9 and %p0-9; %t is the thread's number in
     * the grid, %base the address of `out`, and %own that of out[%t]. */
    const char *body;
    SimLaunch launch;
    SimOptions options;
    SimReport report;
    char printed[1024];
    uint32_t out[TRIAL_WORDS];
} Trial;

/* For a test that launches by itself. `address` receives that of `out`, and must outlive the launch. */
Sim *trial_open(Trial *trial, uint64_t *address, void **args);

Status trial_run(Trial *trial);

#endif
