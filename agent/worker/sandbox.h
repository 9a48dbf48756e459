/* Confines a compile or simulator worker, and whatever it starts. docs/reference/security.md says what that is good
 * for. */
#ifndef AGENT_WORKER_SANDBOX_H
#define AGENT_WORKER_SANDBOX_H

#include "common/base/error.h"
#include "common/base/vec.h"

#include <stdint.h>

typedef struct {
    const char *scratch;   /* the one folder that it may write */
    uint64_t memory_bytes; /* 0 for no limit */
    bool sandboxed;        /* false: resource limits alone */
    Strings readable;      /* with what the links in them lead to; besides the system's programs and libraries */
} Confinement;

/* Uses what the kernel has; fails only if something that it has does not work. */
bool sandbox_enter(const Confinement *confinement, Error *err);

/* For a process in the sandbox that is about to run a submitter's own program, where others run only compilers. */
bool sandbox_tighten(Error *err);

/* Landlock's ABI version; 0 where the kernel lacks it. */
int sandbox_landlock_version(void);
bool sandbox_has_seccomp(void);

#endif
