#include "agent/sim/model/queues.h"

/* How far, in cycles, L1 may run ahead of what lies behind it. */
enum { FAR_QUEUE_CYCLES = 1000 };

Queues queues_new(const DeviceFile *device)
{
    return (Queues){.l2_latency = device->l2_ns * device->cycles_per_ns,
                    .dram_latency = device->dram_ns * device->cycles_per_ns};
}

static double draw(Queues *queues)
{
    queues->random = queues->random * 6364136223846793005U + 1442695040888963407U;
    return (double)(queues->random >> 11) * 0x1p-53;
}

double queues_take_banks(Queues *queues, double cycles, double now)
{
    queues->busy[UNIT_MEMORY] += cycles;
    return queues->l1_free = MAX(queues->l1_free, now) + cycles;
}

static void go_far(Queues *queues, const Timed *step, double start)
{
    queues->l2_free = MAX(queues->l2_free, start) + step->l2_busy;
    queues->dram_free = MAX(queues->dram_free, start) + step->dram_busy;
    queues->hot_free = MAX(queues->hot_free, start) + step->hot_busy;
    queues->busy[BUSY_L2] += step->l2_busy;
    queues->busy[BUSY_DRAM] += step->dram_busy;
    queues->busy[BUSY_HOT] += step->hot_busy;
}

double queues_access(Queues *queues, const Timed *step, double now)
{
    double served = queues_take_banks(queues, step->busy, now), chance = draw(queues);

    if (step->l2_busy > 0) {
        go_far(queues, step, served - step->busy);
        queues->l1_free =
            MAX(served, MAX(MAX(queues->l2_free, queues->dram_free), queues->hot_free) - FAR_QUEUE_CYCLES);
    }
    if (chance >= step->l2_chance)
        return served + step->latency;

    /* Slices of L2 lie at different distances, and the other multiprocessors get in the way. */
    double spread = 0.5 + draw(queues), arrival = MAX(served, queues->l2_free);
    if (step->hot_busy > 0)
        arrival = MAX(arrival, queues->hot_free);
    if (chance >= step->dram_chance)
        return arrival + queues->l2_latency * spread;
    return MAX(arrival, queues->dram_free) + queues->dram_latency * spread;
}

double queues_copy(Queues *queues, const Timed *step, unsigned receivers, double now)
{
    double start = MAX(queues->engine_free, now);

    queues->engine_free = start + step->busy;
    queues->busy[BUSY_ENGINE] += step->busy;
    queues_take_banks(queues, step->l1_busy * (float)receivers, now);
    go_far(queues, step, start);

    double arrival = MAX(queues->engine_free, queues->l2_free) + step->latency;
    if (draw(queues) >= step->dram_chance)
        return arrival + queues->l2_latency;
    return MAX(arrival, queues->dram_free) + queues->dram_latency;
}

double queues_end(const Queues *queues)
{
    return MAX(MAX(queues->l1_free, queues->l2_free), MAX(queues->dram_free, queues->hot_free));
}
