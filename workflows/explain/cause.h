/* A cause: one mechanism by which a kernel loses time. docs/reference/explain.md describes each kind. */
#ifndef WORKFLOWS_EXPLAIN_CAUSE_H
#define WORKFLOWS_EXPLAIN_CAUSE_H

#include "workflows/explain/specimen.h"

/* id, name, and what its figure counts. Of two with equal shares, the earlier comes first. */
#define CAUSE_KINDS(X)                                                 \
    X(SERIALISED, "serialised-wgmma", "serialised wgmma instructions") \
    X(SPILLS, "spills", "bytes of register spills")                    \
    X(LOCAL, "local-memory", "accesses to arrays in local memory")     \
    X(OCCUPANCY, "occupancy", "occupancy")                             \
    X(CONFLICTS, "bank-conflicts", "bank conflicts in shared memory")  \
    X(UNCOALESCED, "uncoalesced", "sectors touched in global memory")  \
    X(ATOMICS, "atomics", "atomic operations")                         \
    X(FP64, "fp64", "double-precision instructions")                   \
    X(DIVERGENCE, "divergence", "active lanes of a warp")              \
    X(INSTRUCTIONS, "instructions", "warp instructions")               \
    X(TRAFFIC, "memory-traffic", "bytes moved through L2")             \
    X(BARRIERS, "barriers", "waits at barriers")                       \
    X(LATENCY, "latency", "microseconds of waiting for global memory") \
    X(BLOCKS, "blocks", "blocks to start")                             \
    X(LAUNCHES, "launches", "kernel launches")

#define X(id, ...) CAUSE_##id,
typedef enum { CAUSE_KINDS(X) CAUSE_COUNT } CauseKind;
#undef X

typedef struct {
    CauseKind kind;
    SourceLine at;
    bool is_spread;            /* that line has less than half of it */
    double old, new;           /* its figure, for the whole launch; `old` is NaN with one result */
    double share;              /* NaN if nothing was simulated */
    const char *unit, *detail; /* each may be NULL: the kind's own unit, and nothing to add */
} Cause;

typedef VEC(Cause) Causes;

/* With its "message", a sentence without a full stop. */
json_t *cause_to_json(Arena *arena, const Cause *cause);

/* "16,252,928", "12.5" */
const char *cause_format_figure(Arena *arena, double figure);

#endif
