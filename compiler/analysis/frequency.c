/* Block frequencies from trip counts. */
#include "compiler/analysis/frequency.h"

enum { USUAL_TRIPS = 8 };

double *frequency_of(Arena *arena, const IrFunction *fn, const Ranges *ranges)
{
    double *frequency = ARENA_ARRAY(arena, double, fn->blocks.count);

    FOR_EACH_IN (block, fn->blocks) {
        frequency[block->id] = 1;
        for (const IrLoop *loop = block->loop; loop; loop = loop->parent)
            frequency[block->id] *= ranges_trips(ranges, loop) ? (double)ranges_trips(ranges, loop) : USUAL_TRIPS;
    }
    return frequency;
}
