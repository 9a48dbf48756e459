/* The embedded backend: PTX in, better PTX out, through the SSA IR. It knows nothing of the farm. */
#ifndef COMPILER_BACKEND_H
#define COMPILER_BACKEND_H

#include "common/base/error.h"
#include "common/data/facts.h"
#include "common/data/passes.h"
#include "compiler/context/vendor.h"
#include "compiler/ptx/ptx.h"

typedef struct {
    const char *path; /* names the PTX in messages */
    const char *ptx;
    const char *entry; /* as the PTX spells it; NULL for every kernel */
    unsigned sm;
    PassModes passes;
    LaunchFacts launch;
    Strings frozen;         /* variables whose initialisers the host never rewrites */
    Strings rewritten;      /* variables that it sets or hands out the address of, even if they are const */
    unsigned max_registers; /* the user's --maxrregcount, or 0 */
    bool contract;          /* ptxas may fuse a mul into an add: neither --fmad=false nor -O0 */
    Vendor vendor;
    bool explain;           /* also remark on the peak of register pressure and on what stays in local memory */
    bool always_rebuild;    /* print a kernel from the IR even where nothing was improved */
    const char *dump_after; /* a pass's name, "import" or "all"; NULL for $KFARM_DUMP */
} BackendRequest;

typedef struct {
    const char *ptx;
    Facts facts;        /* all that the PTX relies on, as its header lists them */
    LaunchFacts launch; /* the launch to make of request->entry: the one given, with the shape that the code requires */
    Strings remarks;    /* what each pass did, or why it declined */
    const char *dump;   /* the IR after the stages asked for, or "" */
} BackendOutput;

/* The output lives in `arena`. Fails only on PTX that cannot be parsed or lacks the entry. */
bool backend_compile(Arena *arena, const BackendRequest *request, BackendOutput *output, Error *err);

/* A warning if the kernel's own source asks for something that ptxas gets wrong, under either backend; else NULL. */
const char *backend_warning(Arena *arena, const PtxModule *module, const PtxFunction *kernel);

/* The register allocator's figures for request->entry as it stands, for hosts with no ptxas. */
bool backend_estimate(const BackendRequest *request, Resources *resources, Error *err);

#endif
