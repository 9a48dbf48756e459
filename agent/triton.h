/* The agent's side of the Triton front end: which Triton it has, and what to ask of it. agent/worker/triton.h does the
 * compiling. */
#ifndef AGENT_TRITON_H
#define AGENT_TRITON_H

#include "agent/config.h"
#include "common/base/json.h"
#include "common/data/status.h"
#include "common/data/variant.h"
#include "compiler/toolchain/toolchain.h"

typedef struct {
    const char *wanted; /* the toolchain's Triton, or NULL for Python's own */
    const char *python, *packages, *release;
    Strings readable; /* what Python must be able to read in the sandbox */
    Strings marks;    /* files that change when another Triton is installed */
    Hash stamp;       /* of those */
} Triton;

typedef VEC(const Triton *) Tritons;

/* The toolchain's, or else that of the Python that $KFARM_PYTHON names, or of python3. It is kept among the `known`.
 * It fails too where a source's code would run outside the sandbox for anyone but the agent's own user. */
const Triton *triton_find(Arena *arena, const AgentConfig *config, const Toolchain *toolchain, Tritons *known,
                          Error *err);

/* STATUS_PASS if Triton can serve this variant. */
Status triton_admit(const Variant *variant, Error *err);

/* Of all that a compile depends on beyond a CUDA source's key: Triton specialises on the arguments. */
Hash triton_key(const Triton *triton, const Variant *variant, const Hash *own_build);

json_t *triton_request(const Triton *triton, const Toolchain *toolchain, const Variant *variant, const char *folder,
                       const char *arch);

#endif
