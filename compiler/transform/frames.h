/* The layout of local memory. The front end puts all of a function's local objects in one array, and nothing in PTX
 * says where one ends; so the only borders are those that the ranges of the addresses prove. */
#ifndef COMPILER_TRANSFORM_FRAMES_H
#define COMPILER_TRANSFORM_FRAMES_H

#include "compiler/transform/cells.h"

/* A local array of reasonable size whose accesses are all in sight and plain. */
bool frames_is_tractable(const Object *object);

/* The offsets in the object at which the access may start. */
Placed frames_place(const Ranges *ranges, const Object *object, IrInstr *access);

/* Works harder on the ranges of the accesses that seem to reach more than others of the object do. */
void frames_sharpen(const IrFunction *fn, Ranges *ranges, const Object *object);

/* The end of the last byte that it may touch. */
int64_t frames_end(const Object *object, const Placed *placed);

/* Replaces an access by one for each element, and a doubleword's by one for each word. */
void frames_break_up(IrFunction *fn, IrInstr *access);

/* Points an access to a detached object at the array `to`, which starts at the object's byte `begin`. */
void frames_move_access(IrFunction *fn, const Placed *placed, PtxVariable *to, int64_t begin);

/* Makes an array of each stretch of bytes that computed indices reach, and one more of all the rest. */
void frames_split(IrFunction *fn);

#endif
