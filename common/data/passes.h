/* The embedded backend's options, as suites and the command line name them. */
#ifndef COMMON_DATA_PASSES_H
#define COMMON_DATA_PASSES_H

#include "common/data/coarsening.h"

#include <stdbool.h>

/* One row for each pass, in the order in which they run: facts come first, as they open the way for the rest, and what
 * frees shared memory comes before what spends it.
 *
 * The columns are a number that stored variants use, so that a new pass takes the next; the id; the function in
 * compiler/passes/; the name; the default mode; and the words that the pass takes beside on, off and auto, such as
 * factors and axes ("2", "4", "y2"), or NULL. */
#define PASSES(X)                                                                                                      \
    X(6, SPECIALIZE, pass_specialize, "specialize", PASS_OFF, PASS_LIST_WORD, "all-floats", "no-floats", "values",     \
      "buffers", "shape")                                                                                              \
    X(0, FORWARD_SHARED, pass_forward_shared, "forward-shared", PASS_AUTO, NULL)                                       \
    X(2, SCALARIZE_LOCAL, pass_scalarize_local, "scalarize-local", PASS_AUTO, NULL)                                    \
    X(7, CONSTANT_TABLES, pass_constant_tables, "constant-tables", PASS_AUTO, NULL)                                    \
    X(8, FORWARD_GLOBAL, pass_forward_global, "forward-global", PASS_AUTO, NULL)                                       \
    X(11, REORDER_THREADS, pass_reorder_threads, "reorder-threads", PASS_OFF, PASS_LIST_WORD, "4", "8", "16", "32")    \
    X(12, REORDER_BLOCKS, pass_reorder_blocks, "reorder-blocks", PASS_OFF, PASS_LIST_WORD, "yxz", "zyx", "xzy", "yzx", \
      "zxy", "rows4", "rows16")                                                                                        \
    X(13, COARSEN, pass_coarsen, "coarsen", PASS_OFF, PASS_LIST_WORD)                                                  \
    X(9, PEEL_EDGES, pass_peel_edges, "peel-edges", PASS_AUTO, NULL)                                                   \
    X(14, BATCH_LOADS, pass_batch_loads, "batch-loads", PASS_OFF, PASS_LIST_WORD, "16", "32", "64", "128")             \
    X(10, BATCH_SHARED, pass_batch_shared, "batch-shared", PASS_AUTO, NULL)                                            \
    X(1, OVERLAY_SHARED, pass_overlay_shared, "overlay-shared", PASS_AUTO, NULL)                                       \
    X(3, LOCAL_TO_SHARED, pass_local_to_shared, "local-to-shared", PASS_AUTO, NULL)                                    \
    X(5, SINK_CONSTANTS, pass_sink_constants, "sink-constants", PASS_AUTO, NULL)                                       \
    X(4, SPILL_TO_SHARED, pass_spill_to_shared, "spill-to-shared", PASS_AUTO, NULL)

/* As a pass's first word, it changes nothing, and makes a remark that opens so and lists the words worth trying. */
#define PASS_LIST_WORD "list"
#define PASS_LIST_OPENING "worth trying: "

#define PASS_ID(number, id, ...) PASS_##id = (number),
#define PASS_ONE(...) 1,
typedef enum { PASSES(PASS_ID) PASS_COUNT = sizeof((char[]){PASSES(PASS_ONE)}) } PassId;

/* PASS_FIRST_WORD + N forces the pass on with word N of its row, and PASS_FIRST_FACTORS + N forces `coarsen` on with
 * the factors whose code is N, or `specialize` without the fact whose code is N. */
typedef enum {
    PASS_AUTO,
    PASS_ON,
    PASS_OFF,
    PASS_FIRST_WORD,
    PASS_FIRST_FACTORS = 32,
    PASS_MODE_LIMIT = PASS_FIRST_FACTORS + COARSENING_CODES,
} PassMode;

typedef struct {
    PassMode mode[PASS_COUNT];
} PassModes;

/* One argument's fact, which `specialize` can be told to do without, as in "no-alignment-2". */
typedef enum { WITHHOLD_VALUE, WITHHOLD_ALIGNMENT, WITHHOLD_DISTINCTNESS, WITHHOLD_KINDS } WithheldKind;

typedef struct {
    WithheldKind kind;
    unsigned argument; /* counted from 0 */
} Withheld;

static inline PassMode withheld_encode(Withheld fact)
{
    return PASS_FIRST_FACTORS + fact.argument * WITHHOLD_KINDS + fact.kind;
}

static inline Withheld withheld_decode(PassMode mode)
{
    return (Withheld){(mode - PASS_FIRST_FACTORS) % WITHHOLD_KINDS, (mode - PASS_FIRST_FACTORS) / WITHHOLD_KINDS};
}

/* Indexed by PassId; ends with NULL. */
extern const char *const pass_names[PASS_COUNT + 1];

/* All `auto`, but those whose code is right for one launch only. */
PassModes pass_defaults(void);

/* Whether it builds on the facts that `specialize` takes. */
bool pass_specialises(PassId pass);

/* Whether its row has PASS_LIST_WORD. */
bool pass_can_list(PassId pass);

/* Asking for such a pass turns `specialize` on. */
PassModes passes_in_effect(PassModes modes);

bool pass_parse(const char *name, PassId *pass);

/* Takes YAML's other words for on and off too, in any letter case. */
bool pass_mode_parse(PassId pass, const char *word, PassMode *mode);
const char *pass_mode_name(Arena *arena, PassId pass, PassMode mode);

/* "on, off or auto", with the pass's own words before them. */
const char *pass_list_modes(Arena *arena, PassId pass);

#endif
