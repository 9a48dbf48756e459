/* From a captured case's search to the winners that a plan may hold. The best few are put into the form in which they
 * will be launched, and are checked and timed again in that form. */
#ifndef WORKFLOWS_CAPTURE_FINALISTS_H
#define WORKFLOWS_CAPTURE_FINALISTS_H

#include "workflows/capture/plan_file.h"
#include "workflows/tune/ranking.h"

typedef struct {
    const char *name;
    Digest image;
    const char *code;  /* the hash of its source */
    const char *flags; /* those that the program was built with */
    uint64_t launches;
    double gpu_us; /* of all those launches, as the capture saw them */

    Dim3 block;
    double speedup;      /* 1 without a winner */
    const char *variant; /* the winner's name, or NULL */
    const char *note;    /* why there is no winner, or what was left out; or NULL */
} TunedCase;

/* Adds the fastest, and behind it, if that relies on the launch's arguments or grid, the fastest that does not. */
bool finalists_choose(const Tuner *tuner, const Ranking *ranking, TunedCase *tuned, PlannedList *winners, Error *err);

#endif
