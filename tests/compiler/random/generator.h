/* What the parts of the generator share. A kernel's state is in %vN (words), %xN (floats of modest size) and %yN
 * (products of those), which any statement may assign; everything else is a fresh register, passed around by name.
 * No call takes two arguments that both draw numbers, since C leaves their order open. */
#ifndef TESTS_COMPILER_RANDOM_GENERATOR_H
#define TESTS_COMPILER_RANDOM_GENERATOR_H

#include "common/base/text.h"
#include "tests/compiler/random/random_kernel.h"

enum { FLOAT_VARIABLES = 3, PRODUCT_VARIABLES = 2, MAX_LOOPS = 3 };

typedef const char *Reg;

typedef struct {
    const char *space; /* ".local", or "" for a generic address */
    Reg address;
} Place;

typedef struct {
    const char *name;
    unsigned words;
    enum { BY_COUNTER, BY_TABLE, BY_DATA, BY_MEMBER, BY_CALLEE, INDEXING_COUNT } indexing;
} LocalArray;

typedef struct {
    const char *name;
    unsigned rows, row_bytes, thread_bytes;
    bool is_dead;
} PrivateArray;

/* A shared array with a word for each thread. Thread t has word ((t + turn) % threads) * stride. */
typedef struct {
    const char *name;
    unsigned turn, stride;
} Mailbox;

/* The threads that are sure to run a statement together, and so may wait for each other. */
typedef struct {
    enum { TEAM_THREAD, TEAM_WARP, TEAM_FIRST_WARPS, TEAM_BLOCK, TEAM_GRID } kind;
    unsigned barrier, threads; /* of TEAM_FIRST_WARPS */
} Team;

/* The kernel or callee that is being written. */
typedef struct {
    Text declarations, body;
    Reg counters[MAX_LOOPS];
    unsigned loops;
    VEC(LocalArray) locals;
    VEC(PrivateArray) privates;
    VEC(Mailbox) published; /* complete, so they may be read anywhere */
} Routine;

typedef struct {
    Arena *arena;
    uint64_t state;
    unsigned features; /* a bit for each Feature */
    unsigned names, variables, threads, budget, shared_bytes, named_barriers;
    Dim3 block;
    Text module; /* variables and callees */
    enum { ROUTE_BY_NAME, ROUTE_BY_INITIALISER, ROUTE_BY_MEMORY, ROUTE_WAYS } route_way;

    Routine fn;
    Team team;
    unsigned depth;
    bool waits_for_grid;
    bool repeats; /* the routine may be called more than once */
} Generator;

typedef struct {
    Reg counter, limit, step;
    const char *test, *top, *end;
} OpenLoop;

typedef void (*Statement)(Generator *g);

/* generator.c */
unsigned pick(Generator *g, unsigned count);
#define ONE_OF(g, ...) ((const char *[]){__VA_ARGS__})[pick(g, COUNT_OF(((const char *[]){__VA_ARGS__})))]
bool has(const Generator *g, Feature feature);
Reg number(Generator *g, long long value);
const char *new_name(Generator *g, const char *prefix);
void line(Generator *g, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* `opcode result, a, b`, in a new register of that prefix; b may be NULL. */
Reg op(Generator *g, const char *prefix, const char *opcode, Reg a, Reg b);
Reg word(Generator *g, const char *opcode, Reg a, Reg b);
Reg load_word(Generator *g, Place place);

/* Sets %t, %g and the warp's registers. */
void start_routine(Generator *g);

/* The routine's body, in braces. */
const char *finish_routine(Generator *g);

/* values.c */
Reg any_variable(Generator *g);
Reg any_word(Generator *g, unsigned depth);
Reg any_condition(Generator *g);
Reg any_below(Generator *g, unsigned count);
void absorb(Generator *g, Reg value);

/* floats.c */
Reg any_float(Generator *g);
Reg any_product(Generator *g);
void absorb_sum(Generator *g, Reg product);
void float_statement(Generator *g);
void carry_statement(Generator *g);
void recurrence_statement(Generator *g);
void approximation_statement(Generator *g);
void polynomial_statement(Generator *g);

/* control.c: a loop runs at least once, while `counter TEST limit`. */
OpenLoop open_loop(Generator *g, Reg start, Reg step, const char *test, Reg limit);
void close_loop(Generator *g, OpenLoop loop);
void statements(Generator *g, unsigned count);

/* A few statements, one level deeper, that `team` runs together. */
void nested(Generator *g, Team team);

/* calls.c: writes `body` into a new function, and calls that. */
void in_callee(Generator *g, Statement body);
void call_statement(Generator *g);

/* waits.c */
void wait_for_team(Generator *g);
void exchange_statement(Generator *g);
void published_statement(Generator *g);
void split_statement(Generator *g);
void stagger_statement(Generator *g);
void handover_statement(Generator *g);
void grid_statement(Generator *g);

/* arrays.c: the name of a new shared array; NULL if there is no room for it. */
const char *declare_shared(Generator *g, unsigned bytes);
void declare_arrays(Generator *g);
Reg add_scaled(Generator *g, Reg base, Reg index, unsigned scale);

/* A load or store of a word, or of something narrower within it. */
void access_word(Generator *g, Place place, unsigned offset, bool may_load);
void local_statement(Generator *g);
void private_statement(Generator *g);
void scratch_statement(Generator *g);
void view_statement(Generator *g);

/* habits.c */
void table_statement(Generator *g);
void context_statement(Generator *g);
void passes_statement(Generator *g);
void edge_statement(Generator *g);
void scan_statement(Generator *g);

/* launches.c */
bool shares_nothing(const Generator *g);
Dim3 any_wide_grid(Generator *g);
void choose_launch_passes(Generator *g, PassModes *passes);
void neighbour_statement(Generator *g);
void wide_sum_statement(Generator *g);
void start_launch_traps(Generator *g);

/* streams.c */
void stream_statement(Generator *g);

/* globals.c */
void declare_tables(Generator *g);

/* Entry `index` of some table. Both are below TABLE_LENGTH. */
Reg any_table_entry(Generator *g, Reg index);
void global_statement(Generator *g);
void reroute_statement(Generator *g);

#endif
