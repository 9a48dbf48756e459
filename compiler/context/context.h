/* One kernel on its way through the passes. A pass changes a clone of `fn` and offers it; the context measures the
 * offer, with ptxas where it can, and keeps the better one. The other copies that a pass made are freed when it ends.
 */
#ifndef COMPILER_CONTEXT_CONTEXT_H
#define COMPILER_CONTEXT_CONTEXT_H

#include "common/data/passes.h"
#include "compiler/context/vendor.h"
#include "compiler/ir/build.h"

/* One version of the kernel, and what it costs. */
typedef struct {
    IrFunction *fn;
    bool is_measured, is_refused; /* by ptxas */
    Resources resources;
} Version;

/* What is known of the launch. Only assume.h can look inside. */
typedef struct Known Known;

typedef struct {
    const ArchLimits *arch;
    Vendor vendor;
    unsigned max_registers; /* the user's --maxrregcount, or 0 */
    Known *known;

    Arena *arena; /* the output's */
    Strings *remarks;
    const char *stage; /* opens each remark */
    PassMode mode;     /* of the pass in hand */

    const char *original; /* the kernel's PTX as it came, if its source has been rewritten since; else NULL */
    Version current;
    bool needs_residency; /* its blocks wait for each other, or it is launched as if they did */
    bool changed;         /* since it was read */
} PassContext;

/* Adds "STAGE: FILE:LINE: ...", without the place if `at` is NULL. */
void context_remark(PassContext *ctx, const IrInstr *at, const char *format, ...) __attribute__((format(printf, 3, 4)));
const char *context_place(const PassContext *ctx, const IrInstr *at);

/* Whether the pass is only to list the words that are worth trying; if so, this lists them. */
bool context_list(PassContext *ctx, Strings words);

/* As the source spells it, in quotes; or a description. */
const char *context_variable_name(const PassContext *ctx, const PtxVariable *variable);

bool context_is_forced(const PassContext *ctx);

unsigned context_register_limit(const PassContext *ctx, const IrFunction *fn);

const Version *context_current(PassContext *ctx);

/* Also records in `fn` which launches, if any, its figures rule out. */
Version context_measure(PassContext *ctx, IrFunction *fn);

/* Lets ptxas start on a version that will be measured unchanged, while others are. */
void context_announce(PassContext *ctx, IrFunction *fn);

unsigned context_resident_warps(const PassContext *ctx, const Resources *resources);

/* By the cost model, in no unit. It is worked out when first asked for, which a forced pass seldom does. */
double context_time(const PassContext *ctx, const Version *version);

/* Why a measured version cannot replace the current one whatever its speed; NULL if it can. */
const char *context_objection(PassContext *ctx, const Version *version);

/* Makes the version the current one, and remarks on the figures that moved. */
void context_adopt(PassContext *ctx, Version version);

/* Adopts `fn` if the pass is forced or the cost model expects a gain. Else says that `what` was declined, and why,
 * and frees it. */
bool context_offer(PassContext *ctx, IrFunction *fn, const char *what);

/* Appends the module, with `bodies[id]`, where there is one, for each function. With `only`, other kernels go. */
void context_print(const PtxModule *module, IrFunction *const *bodies, const PtxFunction *only, Text *text);

/* cost.c: how long the kernel occupies the GPU, in no unit. */
double cost_time(const PassContext *ctx, const IrFunction *fn, const Resources *resources);

#endif
