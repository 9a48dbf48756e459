/* The agent's side of the Triton front end: which Triton it has, what to ask of it, and what its answer means for a
 * launch. agent/worker/triton.h does the compiling. */
#ifndef AGENT_TRITON_H
#define AGENT_TRITON_H

#include "agent/config.h"
#include "common/base/json.h"
#include "common/data/status.h"
#include "common/data/variant.h"

typedef struct {
    const char *python; /* NULL until it is found */
    const char *packages;
    Strings readable; /* what Python must be able to read in the sandbox */
    Strings marks;    /* files that change when another Triton is installed */
    Hash stamp;       /* of those, at the last triton_find */
} Triton;

/* Looks in the Python that $KFARM_PYTHON names, or else in python3, unless it is found already. It fails too where a
 * source's code would run outside the sandbox for anyone but the agent's own user. */
bool triton_find(Arena *arena, const AgentConfig *config, Triton *triton, Error *err);

/* STATUS_PASS if Triton can serve this variant. */
Status triton_admit(const Variant *variant, Error *err);

/* Of all that a compile depends on beyond a CUDA source's key: Triton specialises on the arguments. */
Hash triton_key(const Triton *triton, const Variant *variant, const Hash *own_build);

json_t *triton_request(const Triton *triton, const Variant *variant, const char *folder, const char *arch);

/* `answer` is the "triton" of the front end's reply; for NULL these change nothing. */
const char *triton_target(Arena *arena, const json_t *answer, const char *arch);
void triton_shape_launches(const json_t *answer, Variant *variant);

#endif
