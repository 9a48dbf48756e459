/* A kernel's machine code (SASS) by source line, as nvdisasm reads it from a cubin. ptxas keeps the lines of any PTX
 * that has them, so the cubin that was launched is the one that is read. */
#ifndef COMPILER_TOOLCHAIN_SASS_H
#define COMPILER_TOOLCHAIN_SASS_H

#include "common/base/error.h"
#include "common/base/json.h"

#define SASS_READER_ADVICE "Install it with `pip install nvidia-cuda-nvdisasm`, and put it on PATH if need be."

typedef struct {
    const char *file; /* as the front end spelled it */
    unsigned line;
} SassPlace;

/* The line that an instruction came from, then each call that it was inlined into, outwards. */
typedef VEC(SassPlace) SassPlaces;

typedef enum {
    SASS_PLAIN,
    SASS_LOCAL, /* it loads or stores local memory, and is not known to be a spill */
    SASS_SPILL, /* it stores a register that ptxas had no room for, or loads one back */
} SassTraffic;

typedef struct {
    const char *text;  /* "@P0 STL [R1+0x8], R4" */
    const char *label; /* of a branch's target or a function that starts here; or NULL */
    unsigned offset;   /* in bytes */
    unsigned ptx_line; /* 0 if it is unknown */
    SassPlaces places; /* empty if they are unknown; neighbours share their items */
    SassTraffic traffic;
} SassInstr;

/* The kernel, then the functions that it may call, without the padding behind each. */
typedef VEC(SassInstr) Sass;

/* nvdisasm: $KFARM_NVDISASM, else that of a toolchain or a pip environment, else PATH's. NULL if there is none. */
const char *sass_find_reader(Arena *arena);

/* Takes a fifth of a second, and as much again for 20,000 instructions. */
bool sass_read(Arena *arena, const Text *cubin, const char *symbol, Sass *sass, Error *err);

/* The instruction without what a new register allocation changes: the numbers of registers, labels and spill slots. */
const char *sass_shape(Arena *arena, const SassInstr *instr);

/* {"files": [PATH], "places": [[[FILE, LINE]]], "shapes": [TEXT],
 * "instructions": [[OFFSET, TEXT, PLACES, PTX_LINE, TRAFFIC, LABEL, SHAPE]]}; FILE, PLACES and SHAPE are indexes. */
json_t *sass_to_json(Arena *arena, Sass sass);

#endif
