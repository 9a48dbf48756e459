/* What the commands that look into a change share: a lab, and the way from a result back to its toolchain and suite. */
#ifndef WORKFLOWS_REGRESS_INQUIRY_H
#define WORKFLOWS_REGRESS_INQUIRY_H

#include "plan/suite/recall.h"
#include "results/judge/rules.h"
#include "workflows/runs/lab.h"
#include "workflows/runs/pin.h"

typedef struct {
    Arena *arena;
    const RunRequest *request;
    const Plan *plan; /* of the newer results; NULL where their suites are not at hand */
    Lab lab;
    VEC(Pinned) pinned; /* one without a hash in its offer has gone */
} Inquiry;

void inquiry_open(Inquiry *inquiry, Client *client, const RunRequest *request, const Plan *plan);
void inquiry_close(Inquiry *inquiry);

/* For jobs with the toolchain that built `result`, on its architecture. False if that is no longer at hand. */
bool inquiry_needs(Inquiry *inquiry, const json_t *result, Needs *needs);

/* The variant of one of the plan's results. */
bool inquiry_recall(Inquiry *inquiry, const json_t *result, Recalled *recalled, Error *err);

/* As much of a variant as its result tells, for a compile alone: flags, passes and block, but no files. */
bool inquiry_outline(Inquiry *inquiry, const json_t *result, Variant *variant);

static inline Yardsticks inquiry_yardsticks(const Recalled *recalled)
{
    return (Yardsticks){&recalled->baseline, recalled->reference};
}

/* The very binary of a stored result, launched with its own grid, block and shared bytes on the arguments of `like`. */
bool inquiry_binary(Inquiry *inquiry, const json_t *result, const Variant *like, Variant *binary, Error *err);

#endif
