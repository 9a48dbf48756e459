/* One kernel on its way through the passes. A pass changes a clone of `fn` and offers it; the job measures the offer,
 * with ptxas where it can, and keeps the better one. */
#ifndef COMPILER_CONTEXT_CONTEXT_H
#define COMPILER_CONTEXT_CONTEXT_H

#include "compiler/backend.h"
#include "compiler/ir/build.h"

/* One version of the kernel, and what it costs. */
typedef struct {
    Function *fn;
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
} Job;

/* Adds "STAGE: FILE:LINE: ...", without the place if `at` is NULL. */
void job_remark(Job *job, const Instr *at, const char *format, ...) __attribute__((format(printf, 3, 4)));
const char *job_place(const Job *job, const Instr *at);

/* As the source spells it, in quotes; or a description. */
const char *job_variable_name(const Job *job, const PtxVariable *variable);

bool job_is_forced(const Job *job);

/* The block that the kernel is launched with or requires; zero if unknown. */
Dim3 job_block(const Job *job);

/* The threads in a block, or the most that there can be; 0 if nothing bounds them. */
unsigned job_threads(const Job *job);
unsigned job_register_limit(const Job *job, const Function *fn);

/* Lets `fn` rely on job_block, and says so in its header. False if the block is unknown. */
bool job_assume_block(const Job *job, Function *fn);
void job_note(Function *fn, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The static shared memory that the kernel can take on and still be launched; 0 if that cannot be known. */
unsigned job_shared_room(const Job *job, const Function *fn);

bool job_is_declared_const(Job *job, const PtxVariable *variable);
bool job_is_frozen(const Job *job, const PtxVariable *variable);

const Version *job_current(Job *job);
Version job_measure(Job *job, Function *fn);
unsigned job_resident_warps(const Job *job, const Resources *resources);

/* Why a measured version cannot replace the current one whatever its speed; NULL if it can. */
const char *job_objection(Job *job, const Version *version);

/* Makes the version the current one, and remarks on the figures that moved. */
void job_adopt(Job *job, Version version);

/* Adopts `fn` if the pass is forced or the cost model expects a gain. Else says that `what` was declined, and why. */
bool job_offer(Job *job, Function *fn, const char *what);

/* The module as PTX, with `bodies[id]`, where there is one, for each function. With `only`, other kernels go. */
const char *job_print(Arena *arena, const PtxModule *module, Function *const *bodies, const PtxFunction *only);

/* cost.c: how long the kernel occupies the GPU, in no unit. */
double cost_time(const Job *job, const Function *fn, const Resources *resources);

#endif
