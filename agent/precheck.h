/* What can be known to fail once a variant is built, without a device. */
#ifndef AGENT_PRECHECK_H
#define AGENT_PRECHECK_H

#include "agent/build.h"

/* The suite's arguments and globals against the kernel's. The message begins FILE:LINE:. */
bool precheck_signature(const Variant *variant, const Build *build, Error *err);

/* Each launch against its kernel's bounds and the architecture's limits. */
bool precheck_launch(const Variant *variant, const Build *build, const char *arch, Error *err);

/* One of those limits, for a block's shared memory. */
bool precheck_shared(uint64_t bytes, const char *arch, Error *err);

#endif
