/* One kernel's figures for one architecture, as one log or binary tells them. A build shows the same kernel several
 * times over (in an object, its archive, the program and the log); kernels.h makes one result of those. */
#ifndef WORKFLOWS_IMPORT_SIGHTING_H
#define WORKFLOWS_IMPORT_SIGHTING_H

#include "common/base/json.h"
#include "compiler/toolchain/statement.h"

#define RECURSION_WARNING "a function that it calls is recursive, so its stack has no bound and is null"

/* The most telling first. */
typedef enum { SEEN_IN_OBJECT, SEEN_IN_ARCHIVE, SEEN_IN_PROGRAM, SEEN_IN_LOG } SeenIn;

typedef enum {
    STAGE_WHOLE,     /* compiled as a whole program: final */
    STAGE_UNLINKED,  /* with separable compilation: the linker has the last word */
    STAGE_UNCERTAIN, /* one of those two */
    STAGE_LINKED,
} Stage;

enum {
    FIGURE_REGISTERS,
    FIGURE_SHARED,
    FIGURE_STACK,
    FIGURE_SPILL_STORES,
    FIGURE_SPILL_LOADS,
    FIGURE_CODE,
    FIGURE_COUNT
};

/* The compile or link that made it. */
typedef struct {
    const char *path;  /* of the source, as far as it is known; else NULL */
    unsigned depth;    /* how many of the path's last parts are the same in every checkout */
    const char *label; /* its target or output, or NULL */
} Origin;

typedef struct {
    const char *symbol, *arch;
    const char *version;          /* of the toolkit, or NULL */
    const char *doubt;            /* why figures are missing from a log that should have them, or NULL */
    double figures[FIGURE_COUNT]; /* NaN where it does not tell */
    Strings losses;               /* of performance, as ptxas notes them in a log */
    const char *warning;          /* ptxas's, or NULL */
    bool has_notes;               /* a log with `-v` would have shown any */
    const char *spill_doubt;      /* why the spills of its callees are not known, or NULL */
    const char *stack_doubt;      /* why its stack is not known, or NULL */
    const Frame *unlinked;        /* its own frame, if a log tells it from before a device link; else NULL */
    size_t spillers_counted;      /* how many of Sightings.spillers its spills then include */
    Origin origin;
    SeenIn seen_in;
    Stage stage;
    bool by_chance;   /* its place in the log is an accident of a parallel build */
    size_t line;      /* in a log, the index in its stream of the line that begins it */
    size_t order;     /* of reading; set by merge.h */
    unsigned file;    /* numbers the inputs */
    unsigned private; /* for a static kernel in a binary, numbers its cubin; else 0 */
} Sighting;

/* A step of the build that failed, by a log's own word. */
typedef struct {
    Origin origin;
    const char *message;
} BuildFailure;

typedef struct {
    Arena *arena;
    VEC(Sighting) all; /* on the heap */
    VEC(BuildFailure) failures;
    json_t *spillers; /* the set of functions that spill, and that a kernel of another source may call */
    Strings archs;    /* of the binaries */
    unsigned files, cubins;
    bool saw_ptx;
} Sightings;

#endif
