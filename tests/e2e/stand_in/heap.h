/* The stand-in's device memory: one file, which the driver and the process that runs a launch both map. */
#ifndef TESTS_E2E_STAND_IN_HEAP_H
#define TESTS_E2E_STAND_IN_HEAP_H

#include <stdint.h>

enum { HEAP_BYTES = 64 << 20, HEAP_ALIGN = 512 };

/* Where the simulator puts its 200th buffer. */
#define HEAP_ADDRESS (UINT64_C(401) << 39)

#endif
