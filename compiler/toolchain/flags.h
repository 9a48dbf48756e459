/* Routes flags, spelled as for nvcc, to the stage that takes them. The tables are also the allow-list:
 * no flag in them runs a program or writes a file. */
#ifndef COMPILER_TOOLCHAIN_FLAGS_H
#define COMPILER_TOOLCHAIN_FLAGS_H

#include "common/base/error.h"
#include "common/base/vec.h"

typedef struct {
    Strings front;          /* in NVRTC's long spelling, one word each: --ftz=true */
    Strings ptxas;          /* likewise */
    unsigned max_registers; /* 0 for no cap */
    bool contract;          /* ptxas may fuse a mul into an add */
} StageFlags;

/* A flag that is named in `also_allowed` goes as it is to the front end, or after -Xptxas to ptxas. */
bool flags_route(Arena *arena, Strings words, Strings also_allowed, StageFlags *flags, Error *err);

#endif
