/* The two steps of a compile, as a worker does them. Each has its own cache entry, so that variants that differ
 * only after the front end share its work. A reply is an outcome (agent/run/outcome.h) with "ms" added. */
#ifndef AGENT_WORKER_COMPILE_H
#define AGENT_WORKER_COMPILE_H

#include "agent/build.h"
#include "common/message.h"
#include "compiler/toolchain/toolchain.h"

typedef struct {
    Toolchain toolchain;
    Variant variant;
    const char *arch;
    Strings allow_flags;
    const char *folder; /* stands for the suite's: the variant's files lie relative to it */
    bool after_front;   /* the second step; the request's body is then the first one's PTX */
    const char *instance_symbol;
} CompileOrder;

extern const Record compile_order_record;

/* The first step replies with "instance_symbol", "warnings" and the PTX; the second with a Build and its code.
 * When the entry or a global is not in the source, "missing" is its name. */
void compile_step(Arena *arena, const CompileOrder *order, const char *scratch, const Text *ptx, Message *reply);

#endif
