/* The stages of a compile, as a worker does them. Each has its own cache entry, so that variants that differ
 * only after one share its work. A reply is an outcome (agent/run/outcome.h) with "ms" added. */
#ifndef AGENT_WORKER_COMPILE_H
#define AGENT_WORKER_COMPILE_H

#include "agent/build.h"
#include "common/net/message.h"
#include "compiler/toolchain/toolchain.h"

/* The vendor backend leaves out the second. */
typedef enum { STAGE_FRONT, STAGE_OPTIMISE, STAGE_ASSEMBLE, STAGE_COUNT } Stage;

typedef struct {
    Toolchain toolchain;
    Variant variant;
    const char *arch;
    Strings allow_flags;
    const char *folder; /* stands for the suite's: the variant's files lie relative to it */
    Stage stage;        /* after the first, the request's body is the PTX so far */
    Strings instance_symbols;
} CompileOrder;

extern const Record compile_order_record;

/* The front end replies with "front_end", "reads", "instance_symbols", "warnings" and the PTX; the embedded backend
 * with "remarks", "changed" and the PTX; ptxas with a Build and its code. When an entry or a global is not in the
 * source, "missing" is its name. For the entry "*" the last stage replies with "kernels" instead.
 *
 * The embedded backend puts questions to ptxas and the front end. It takes what it can from the head's "answers", and
 * replies with the new ones under that key. */
void compile_step(Arena *arena, const CompileOrder *order, const char *scratch, const Message *request, Message *reply);

#endif
