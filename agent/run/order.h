/* What an agent asks of a device's worker: run this build of this variant. The build's code is the message's body. */
#ifndef AGENT_RUN_ORDER_H
#define AGENT_RUN_ORDER_H

#include "agent/build.h"
#include "common/data/job.h"

typedef struct {
    Variant variant;
    Build build;
    const char *arch;
    const char *data_folder; /* holds the variant's .npy files under their hashes */
    JobOptions options;
    unsigned threads;              /* for the simulator */
    bool is_yardstick;             /* keep its outputs, to check later variants against */
    const char *yardstick;         /* "baseline" or "reference": whose outputs are kept; NULL if none are */
    const char *yardstick_problem; /* why there are none */
    bool timed;
    bool only_counts; /* the simulator is to give the launch's work, from a sample, and no outcome */
    bool is_profiled; /* a profiler watches, and is to see only the launches that are timed */
    double rival_us;  /* sampling may stop once it is clearly slower than this; 0 for never */

    /* The time model needs a build for the gpu sizes. If that is not this one, it is here, or why there is none. */
    VEC(Build) twins;
    uint64_t twin_code_at; /* in the body */
    const char *twin_problem;
} Order;

extern const Record order_record;

#endif
