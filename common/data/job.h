/* A job is a group of one case's variants for one device, with their baseline and reference:
 *   {"needs": Needs, "options": JobOptions, "baseline": Variant?, "reference": Variant?, "tasks": [Task...]}
 * A task is {"position": its place in the run, "variant": Variant, "identity": the result's identifying fields}.
 * An agent's Offer says which Needs it meets. */
#ifndef COMMON_DATA_JOB_H
#define COMMON_DATA_JOB_H

#include "common/data/recipe.h"

enum { MAX_JOB_TASKS = 256 };

typedef enum { TARGET_NONE, TARGET_SIM, TARGET_GPU, TARGET_COUNT } Target;
extern const char *const target_names[TARGET_COUNT + 1];

/* A toolchain that a run describes, where it does not ask for one that the agents offer. */
typedef struct {
    const char *key; /* made anew by each command; NULL if there is no pin */
    Recipe recipe;
    const char *hash;    /* what the recipe must come to; NULL for anything */
    unsigned cuda_major; /* as toolchain_cuda_major gives it, if that is known yet */
} Pin;

typedef struct {
    Target on;
    const char *arch;
    const char *toolchain; /* a name or its start; NULL for the agent's first */
    Strings tags;
    Pin pin; /* with one, `toolchain` only names it */
    /* Times compare only within one model of GPU: a name and a count of multiprocessors. A command that knows of no
     * GPU yet leaves them empty, and the coordinator fills them in from the first GPU to take a job. */
    const char *model;
    unsigned sm_count;
} Needs;

typedef struct {
    bool probe; /* only compile, to check entries and argument lists; nothing is stored */
    bool memory_checks_only;
    bool times_code_once; /* a variant with the code and launch of an earlier one is checked, and given its time */
    bool clears_answers;  /* outputs that are right before the launch, and that it does not read, start as zeros */
    bool stops_early;     /* a variant that is clearly slower than an earlier one gets few samples */
    bool no_estimate;
    bool counters;           /* read the hardware's, of each variant that is timed on a GPU */
    bool drops_code;         /* its PTX and cubins are not stored */
    const char *device_file; /* its text; NULL for the built-in one */
    double timeout_seconds;
    double compile_seconds; /* a longer limit for each step of a compile, or 0 */
} JobOptions;

typedef struct {
    const char *name, *version, *hash;
    Strings archs;       /* empty if it does not say */
    bool is_named;       /* by a config, so its name says nothing of its build */
    const char *toolkit; /* where it is; only a private agent says */
} ToolchainOffer;

/* A pin that an agent cannot meet. */
typedef struct {
    const char *key, *why;
} Refusal;

/* One that does not answer, or stands for all those behind a driver that does not start, has an empty `arch`.
 * One that Slurm is yet to allocate has no `sm_count`, and may turn out to be of any model. */
typedef struct {
    const char *name, *arch, *uuid, *driver;
    unsigned sm_count;
    unsigned cuda_version; /* the newest that the driver supports: 12040 for 12.4; 0 if that is unknown */
    bool out_of_service;
    const char *problem; /* why it is out of service */
    bool is_busy;        /* the problem is another program, and so is likely to pass */
} GpuOffer;

typedef struct {
    const char *host;
    const char *allocation; /* the Slurm job that it runs in, or NULL */
    unsigned cores;
    bool simulates;
    VEC(GpuOffer) gpus;
    VEC(ToolchainOffer) toolchains;
    Strings tags;
    bool takes_pins;
    VEC(Refusal) refusals;
    const char *sandbox_lack; /* why its sandbox is not in force, or NULL */
} Offer;

extern const Record needs_record, job_options_record, offer_record, gpu_offer_record, toolchain_offer_record;

/* Reads an agent as the API describes it. */
bool offer_from_agent(Arena *arena, const json_t *agent, Offer *offer);

/* "cuda" and "cuda-13.0" both ask for "cuda-13.0.88". */
bool toolchain_name_matches(const char *name, const char *wanted);

bool toolchain_knows_arch(const ToolchainOffer *toolchain, const char *arch);

/* sm_90, or else the newest that it knows. */
const char *toolchain_default_arch(const ToolchainOffer *toolchain);

/* 13 for CUDA 13.0: the oldest release of the driver that loads its cubins. 0 if it makes none. */
unsigned toolchain_cuda_major(const ToolchainOffer *toolchain);

/* A GPU of which nothing is known but that it is there. */
GpuOffer gpu_offer_unusable(const char *name, const char *problem);

static inline bool gpu_is_known(const GpuOffer *gpu)
{
    return *gpu->arch;
}

/* Whether the GPU is of the kind that is needed, in service or not. */
bool gpu_is_suited(const GpuOffer *gpu, const Needs *needs);

/* Whether the GPU's driver is too old for the cubins of that CUDA release. `why` may be NULL. */
bool gpu_driver_is_too_old(const GpuOffer *gpu, unsigned cuda_major, Text *why);

/* What to build for the GPU: its own architecture, or else the newest that it runs. NULL if the toolchain has none. */
const char *toolchain_arch_for(const ToolchainOffer *toolchain, const GpuOffer *gpu);

/* Whether the GPU can run anything that the toolchain builds. `why` may be NULL. */
bool gpu_suits_toolchain(const GpuOffer *gpu, const ToolchainOffer *toolchain, Text *why);

/* Whether this GPU of the offer can take such a job now. */
bool gpu_meets(const Offer *offer, const GpuOffer *gpu, const Needs *needs);

/* Appends what is wrong with each GPU of the offer that could take such a job if it were well. */
void offer_explain(const Offer *offer, const Needs *needs, Text *text);

/* NULL if it has none by that name. */
const ToolchainOffer *offer_toolchain(const Offer *offer, const char *wanted);
bool offer_meets(const Offer *offer, const Needs *needs);

/* "an agent with an sm_90 GPU, the toolchain cuda-13.0 and the tag lab" */
void needs_describe(const Needs *needs, Text *text);

#endif
