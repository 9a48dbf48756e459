/* What is known of a launch, and what optimised code relies on.
 *
 * The facts that code relies on travel with it, as comments at the top of its PTX. Only this module writes and reads
 * those lines. */
#ifndef COMMON_DATA_FACTS_H
#define COMMON_DATA_FACTS_H

#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/data/dim3.h"

/* In an exported launcher's module, it ends the symbol of the kernel that relies on nothing. */
#define ORIGINAL_SUFFIX "_kfarm_original"

/* What `specialize` takes every buffer to be aligned to. */
enum { BUFFER_ALIGN = 256 };

/* A FACT_BUFFER is distinct from the other buffers and aligned to 256 bytes. The last two are one or the other. */
typedef enum { FACT_UNKNOWN, FACT_SCALAR, FACT_BUFFER, FACT_ALIGNED, FACT_DISTINCT } ArgFactKind;

/* What is known of one kernel argument. */
typedef struct {
    ArgFactKind kind;
    uint64_t bits; /* of a scalar, zero-extended */
} ArgFact;

/* A number in a struct that is passed by value, or in a variable of the module that the host sets. */
typedef struct {
    const char *variable; /* NULL for an argument's */
    unsigned argument, offset, bytes;
    uint64_t bits; /* zero-extended */
} MemberFact;

typedef VEC(MemberFact) MemberFacts;

/* A variable's members that are facts lie within so many bytes of its start, which a launcher reads back at once. */
enum { MEMBER_SPAN_BYTES = 4096 };

typedef struct {
    Dim3 block;                    /* zero: unknown */
    uint32_t dynamic_shared_bytes; /* known whenever the block is, */
    bool dynamic_shared_unknown;   /* unless this says otherwise */
    bool cooperative;              /* all blocks must be resident at once */
    bool is_relaunched;            /* the PTX came with a Relaunch, and this is the launch to make */
    Dim3 grid;                     /* this and the arguments are for the passes that need the launch */
    VEC(ArgFact) args;
    MemberFacts members;
} LaunchFacts;

typedef struct {
    Dim3 grid, block;
    uint32_t shared_bytes; /* dynamic */
} LaunchShape;

/* The code does the work of the source's launch if it gets another. */
typedef struct {
    LaunchShape source, made;
} Relaunch;

/* Whether this grid and block are either of the two. Nothing is if the relaunch is all zeros. */
bool relaunch_covers(const Relaunch *relaunch, Dim3 grid, Dim3 block);

typedef enum {
    RELIES_ON_BLOCK,        /* extent */
    RELIES_ON_GRID,         /* extent */
    RELIES_ON_ARGUMENT,     /* argument and value */
    RELIES_ON_BUFFERS,      /* buffers: they do not overlap, and are aligned to BUFFER_ALIGN */
    RELIES_ON_SHARED_BYTES, /* value: the most dynamic shared memory */
    RELIES_ON_THREADS,      /* value: the most threads in a block */
    RELIES_ON_TABLE,        /* table: it keeps its initialiser */
    RELIES_ON_RELAUNCH,     /* relaunch; the facts of the block and the grid are then those to make */
    RELIES_ON_MEMBER,       /* member */
    RELIES_ON_DISTINCT,     /* buffers; this and the next stand for RELIES_ON_BUFFERS where they list other buffers */
    RELIES_ON_ALIGNED,      /* buffers */
    RELIES_ON_COUNT,
} FactKind;

typedef struct {
    const char *kernel; /* this and the table as the PTX spells them */
    FactKind kind;
    Dim3 extent;
    unsigned argument; /* counted from 0, as the buffers are */
    int64_t value;
    Numbers buffers;
    const char *table;
    Relaunch relaunch;
    MemberFact member;
} Fact;

typedef VEC(Fact) Facts;

/* Adds the fact unless it is there. What it points to must last as long as the list. */
void facts_add(Arena *arena, Facts *facts, Fact fact);

/* The kernel's first fact of that kind, or NULL. */
const Fact *facts_find(const Facts *facts, const char *kernel, FactKind kind);

/* All zeros if the kernel takes its source's launch. */
Relaunch facts_relaunch(const Facts *facts, const char *kernel);

/* Appends a comment line for each. */
void facts_print(const Facts *facts, Text *header);

/* Those in the lines that open `ptx`. */
Facts facts_read(Arena *arena, const char *ptx);

#endif
