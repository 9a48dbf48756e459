/* What the parts of the generator share. A kernel's state is in %vN (words) and %xN (floats), which any statement may
 * assign; everything else is a fresh register, passed around by name. */
#ifndef TESTS_COMPILER_RANDOM_GENERATOR_H
#define TESTS_COMPILER_RANDOM_GENERATOR_H

#include "common/base/text.h"
#include "tests/compiler/random/random_kernel.h"

enum { FLOAT_VARIABLES = 3, MAX_LOOPS = 3, MAX_EXCHANGES = 12 };

typedef const char *Reg;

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

typedef struct {
    Arena *arena;
    uint64_t state;
    Text declarations, body;
    unsigned names, exchanges, variables, threads, budget;
    Dim3 block;

    unsigned depth;
    bool is_divergent, has_barriers;
    Reg counters[MAX_LOOPS];
    unsigned loops;

    VEC(LocalArray) locals;
    VEC(PrivateArray) privates;
    Strings published; /* shared arrays, a word for each thread, that are complete and may be read anywhere */
} Generator;

typedef struct {
    Reg counter, limit, step;
    const char *test, *top, *end;
} OpenLoop;

unsigned pick(Generator *g, unsigned count);
#define ONE_OF(g, ...) ((const char *[]){__VA_ARGS__})[pick(g, COUNT_OF(((const char *[]){__VA_ARGS__})))]
Reg number(Generator *g, long long value);
const char *new_name(Generator *g, const char *prefix);
void line(Generator *g, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* `opcode result, a, b`, in a new register of that prefix; b may be NULL. */
Reg op(Generator *g, const char *prefix, const char *opcode, Reg a, Reg b);
Reg word(Generator *g, const char *opcode, Reg a, Reg b);

/* values.c */
Reg any_variable(Generator *g);
Reg any_word(Generator *g, unsigned depth);
Reg any_condition(Generator *g);
Reg any_below(Generator *g, unsigned count);
Reg any_float(Generator *g);
void absorb(Generator *g, Reg value);
void absorb_float(Generator *g, Reg value);
void float_statement(Generator *g);
void polynomial_statement(Generator *g);

/* generator.c: a loop that runs at least once, while `counter TEST limit`. */
OpenLoop open_loop(Generator *g, Reg start, Reg step, const char *test, Reg limit);
void close_loop(Generator *g, OpenLoop loop);
void statements(Generator *g, unsigned count);

/* arrays.c */
void declare_arrays(Generator *g);
void local_statement(Generator *g);
void private_statement(Generator *g);
void exchange_statement(Generator *g);
void published_statement(Generator *g);
void global_statement(Generator *g);

#endif
