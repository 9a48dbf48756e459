/* What a kernel's addresses are computed from. */
#ifndef WORKFLOWS_CAPTURE_ADDRESSING_H
#define WORKFLOWS_CAPTURE_ADDRESSING_H

#include "compiler/ptx/ptx.h"

/* Some bytes of an argument, or else the address of a variable. */
typedef struct {
    const char *variable;
    unsigned argument, offset, bytes;
} Ingredient;

typedef VEC(Ingredient) Ingredients;
typedef struct Addressing Addressing;

/* NULL if the kernel is malformed. */
const Addressing *addressing_find(Arena *arena, const PtxModule *module, const PtxFunction *kernel);

/* Lists what decides how far from this pointer the kernel reaches, beside the grid and the block. False if data in
 * memory does too, and may lead out of a buffer of so many bytes. */
bool addressing_of_buffer(Arena *arena, const Addressing *addressing, unsigned argument, uint64_t bytes,
                          Ingredients *ingredients);

/* What goes into the addresses of the kernel's own atomic sums of floats. */
Ingredients addressing_of_float_atomics(Arena *arena, const Addressing *addressing);

#endif
