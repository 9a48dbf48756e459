/* The commits between a good one and a bad one, with their merges, and the choice of the next one to try. It runs no
 * git and builds nothing. */
#ifndef WORKFLOWS_REGRESS_COMMIT_RANGE_H
#define WORKFLOWS_REGRESS_COMMIT_RANGE_H

#include "common/base/vec.h"

typedef enum {
    SIDE_UNTRIED,
    SIDE_GOOD,
    SIDE_BAD,
    SIDE_UNTOLD,  /* it was tried, and tells nothing: it does not build, or fails in another way */
    SIDE_FOREIGN, /* its branch left before the good end, and was bad by then */
} CommitSide;

typedef struct Commit {
    const char *id;
    VEC(struct Commit *) parents;
    size_t index;
    CommitSide side;
    bool is_in_range;  /* else it is the good end, or where a branch left that end's past */
    bool follows_good; /* it is the good end, or descends from it */
    bool is_shunned;   /* it probably does not build, and is tried last */
} Commit;

typedef VEC(Commit *) Commits;

typedef struct {
    Arena *arena;
    Commits commits; /* each before its parents */
    Commit *good;
    Commit *bad; /* the earliest that is known to be */
} CommitRange;

/* `listing` is what `git rev-list --topo-order --parents BAD ^GOOD` printed, and must have a commit. */
CommitRange commit_range_read(Arena *arena, const char *listing, const char *good);

void commit_range_mark(CommitRange *range, Commit *commit, CommitSide side);

/* Those of which one is the first bad commit, the newest first. */
Commits commit_range_suspects(const CommitRange *range);

/* The untried commit that tells most, or NULL at the end. The last is the parent that the culprit is held against. */
Commit *commit_range_next(const CommitRange *range);

/* The good commit that is nearest before the suspects. */
const Commit *commit_range_last_good(const CommitRange *range);

#endif
