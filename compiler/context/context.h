/* One kernel on its way through the passes. A pass changes a clone of `fn` and offers it; the context measures the
 * offer, with ptxas where it can, and keeps the better one. */
#ifndef COMPILER_CONTEXT_CONTEXT_H
#define COMPILER_CONTEXT_CONTEXT_H

#include "compiler/backend.h"
#include "compiler/ir/build.h"

/* One version of the kernel, and what it costs. */
typedef struct {
    IrFunction *fn;
    bool is_measured, is_refused; /* by ptxas */
    Resources resources;
    double time; /* by the cost model, in no unit */
} Version;

typedef struct {
    const BackendRequest *request;
    const ArchLimits *arch;
    Arena *arena; /* the output's */
    Strings *remarks;
    Text *dump;
    const char *stage; /* opens each remark */
    PassId pass;

    Version current;
    bool changed; /* since it was read */
    Names const_answers;
} PassContext;

/* Adds "STAGE: FILE:LINE: ...", without the place if `at` is NULL. */
void context_remark(PassContext *ctx, const IrInstr *at, const char *format, ...) __attribute__((format(printf, 3, 4)));
const char *context_place(const PassContext *ctx, const IrInstr *at);

/* As the source spells it, in quotes; or a description. */
const char *context_variable_name(const PassContext *ctx, const PtxVariable *variable);

bool context_is_forced(const PassContext *ctx);

/* The block that the kernel is launched with or requires; zero if unknown. */
Dim3 context_block(const PassContext *ctx);

/* The threads in a block, or the most that there can be; 0 if nothing bounds them. */
unsigned context_threads(const PassContext *ctx);
unsigned context_register_limit(const PassContext *ctx, const IrFunction *fn);

/* Lets `fn` rely on context_block, and says so in its header. False if the block is unknown. */
bool context_assume_block(const PassContext *ctx, IrFunction *fn);
void context_note(IrFunction *fn, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The static shared memory that the kernel can take on and still be launched; 0 if that cannot be known. */
unsigned context_shared_room(const PassContext *ctx, const IrFunction *fn);

bool context_is_declared_const(PassContext *ctx, const PtxVariable *variable);
bool context_is_frozen(const PassContext *ctx, const PtxVariable *variable);

const Version *context_current(PassContext *ctx);
Version context_measure(PassContext *ctx, IrFunction *fn);
unsigned context_resident_warps(const PassContext *ctx, const Resources *resources);

/* Why a measured version cannot replace the current one whatever its speed; NULL if it can. */
const char *context_objection(PassContext *ctx, const Version *version);

/* Makes the version the current one, and remarks on the figures that moved. */
void context_adopt(PassContext *ctx, Version version);

/* Adopts `fn` if the pass is forced or the cost model expects a gain. Else says that `what` was declined, and why. */
bool context_offer(PassContext *ctx, IrFunction *fn, const char *what);

/* The module as PTX, with `bodies[id]`, where there is one, for each function. With `only`, other kernels go. */
const char *context_print(Arena *arena, const PtxModule *module, IrFunction *const *bodies, const PtxFunction *only);

/* cost.c: how long the kernel occupies the GPU, in no unit. */
double cost_time(const PassContext *ctx, const IrFunction *fn, const Resources *resources);

#endif
