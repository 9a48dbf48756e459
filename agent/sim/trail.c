#include "agent/sim/trail.h"

/* The marks cost memory only where they are touched. */
Trail *trail_new(const Sim *sim, const Program *program)
{
    Trail *trail = memory_new(1, sizeof *trail);

    *trail = (Trail){program, sim->regions.count, memory_new(sim->regions.count, sizeof(TrailMark *))};
    for (size_t i = FIXED_REGIONS; i < trail->regions; i++)
        if (sim->regions.items[i].space == SPACE_GLOBAL)
            trail->marks[i] = memory_new(sim->regions.items[i].size + 1, sizeof(TrailMark));
    return trail;
}

void trail_free(Trail *trail)
{
    if (!trail)
        return;
    for (size_t i = 0; i < trail->regions; i++)
        free(trail->marks[i]);
    free(trail->marks);
    free(trail);
}
