/* The embedded backend: PTX in, better PTX out, through the SSA IR. It knows nothing of the farm. */
#ifndef COMPILER_BACKEND_H
#define COMPILER_BACKEND_H

#include "common/base/error.h"
#include "common/base/vec.h"
#include "common/data/dim3.h"
#include "common/data/occupancy.h"
#include "common/data/passes.h"

/* What `specialize` takes every buffer to be aligned to. */
enum { BUFFER_ALIGN = 256 };

/* What is known of one kernel argument. Every buffer is distinct from the others and aligned to 256 bytes. */
typedef struct {
    enum { FACT_UNKNOWN, FACT_SCALAR, FACT_BUFFER } kind;
    uint64_t bits; /* of a scalar, zero-extended */
} ArgFact;

typedef struct {
    Dim3 block;                    /* zero: unknown */
    uint32_t dynamic_shared_bytes; /* known whenever the block is, */
    bool dynamic_shared_unknown;   /* unless this says otherwise */
    Dim3 grid;                     /* this and the arguments are for `specialize` alone */
    VEC(ArgFact) args;
} LaunchFacts;

/* The vendor's tools, for the backend to consult. Either function may be NULL. */
typedef struct {
    void *context;
    /* Runs ptxas, with the user's flags, on a candidate. False if it refuses the PTX. */
    bool (*assemble)(void *context, const char *ptx, const char *entry, Resources *resources);
    /* Whether the source declares this module variable `const`; PTX does not say. */
    bool (*is_const)(void *context, const char *symbol);
} Vendor;

typedef struct {
    const char *path; /* names the PTX in messages */
    const char *ptx;
    const char *entry; /* as the PTX spells it; NULL for every kernel */
    unsigned sm;
    PassModes passes;
    LaunchFacts launch;
    Strings frozen;         /* variables whose initialisers the host never rewrites */
    unsigned max_registers; /* the user's --maxrregcount, or 0 */
    bool contract;          /* ptxas may fuse a mul into an add: neither --fmad=false nor -O0 */
    Vendor vendor;
    bool explain;           /* also remark on the peak of register pressure and on what stays in local memory */
    bool always_rebuild;    /* print a kernel from the IR even where nothing was improved */
    const char *dump_after; /* a pass's name, "import" or "all"; NULL for $KFARM_DUMP */
} BackendRequest;

typedef struct {
    const char *ptx;
    Strings remarks;  /* what each pass did, or why it declined */
    const char *dump; /* the IR after the stages asked for, or "" */
} BackendOutput;

/* The output lives in `arena`. Fails only on PTX that cannot be parsed or lacks the entry. */
bool backend_compile(Arena *arena, const BackendRequest *request, BackendOutput *output, Error *err);

/* The register allocator's figures for request->entry as it stands, for hosts with no ptxas. */
bool backend_estimate(const BackendRequest *request, Resources *resources, Error *err);

#endif
