#include "agent/sim/model/queues.h"

#include <math.h>

/* How far, in cycles, L1 may run ahead of what lies behind it. */
enum { FAR_QUEUE_CYCLES = 1000 };

/* How sharply DRAM's latency turns upwards as it saturates. Fitted to streams with 1 to 16 loads in flight a thread. */
#define KNEE 2.5

Queues queues_new(const DeviceFile *device)
{
    return (Queues){.l2_latency = device->l2_ns * device->cycles_per_ns,
                    .dram_latency = device->dram_ns * device->cycles_per_ns,
                    .loaded_latency = device->dram_ns * device->cycles_per_ns};
}

static double soft_max(double a, double b)
{
    return pow(pow(a, KNEE) + pow(b, KNEE), 1 / KNEE);
}

static double draw(Queues *queues)
{
    queues->random = queues->random * 6364136223846793005U + 1442695040888963407U;
    return (double)(queues->random >> 11) * 0x1p-53;
}

double queues_take_banks(Queues *queues, double cycles, double now)
{
    queues->busy[UNIT_MEMORY] += cycles;
    return queues->banks_free = MAX(queues->banks_free, now) + cycles;
}

double queues_pass_l1(Queues *queues, double cycles, double now)
{
    return queues->l1_free = fmax(MAX(queues->l1_free, now) + cycles, queues_take_banks(queues, cycles, now));
}

/* DRAM's latency does not stay flat until it is saturated: requests get in each other's way before that. */
static void load_dram(Queues *queues, double cycles, double now)
{
    queues->in_flight = queues->in_flight * exp(-MAX(now - queues->in_flight_at, 0) / queues->loaded_latency) + cycles;
    queues->in_flight_at = MAX(queues->in_flight_at, now);
    queues->loaded_latency = soft_max(queues->dram_latency, queues->in_flight);
}

static void go_far(Queues *queues, const Timed *step, double start)
{
    queues->l2_free = MAX(queues->l2_free, start) + step->l2_busy;
    queues->dram_free = MAX(queues->dram_free, start) + step->dram_busy;
    if (step->dram_busy > 0)
        load_dram(queues, step->dram_busy, start);
    queues->hot_free = MAX(queues->hot_free, start) + step->hot_busy;
    queues->busy[BUSY_L2] += step->l2_busy;
    queues->busy[BUSY_DRAM] += step->dram_busy;
    queues->busy[BUSY_HOT] += step->hot_busy;
}

double queues_access(Queues *queues, const Timed *step, double now)
{
    double served = queues_pass_l1(queues, step->busy, now), chance = draw(queues);

    if (step->l2_busy > 0) {
        go_far(queues, step, served - step->busy);
        queues->l1_free =
            MAX(served, MAX(MAX(queues->l2_free, queues->dram_free), queues->hot_free) - FAR_QUEUE_CYCLES);
    }
    if (chance >= step->l2_chance)
        return served + step->latency;

    /* Slices of L2 lie at different distances, and the other multiprocessors get in the way. */
    double spread = (draw(queues) - 0.5) * queues->l2_latency, arrival = MAX(served, queues->l2_free);
    if (step->hot_busy > 0)
        arrival = MAX(arrival, queues->hot_free);
    if (chance >= step->dram_chance)
        return arrival + queues->l2_latency + spread;
    return MAX(MAX(arrival + queues->dram_latency, queues->dram_free), served + queues->loaded_latency) + spread;
}

double queues_copy(Queues *queues, const Timed *step, unsigned receivers, double now)
{
    double start = MAX(queues->engine_free, now), turn = MAX(queues->l2_free, start);

    queues->engine_free = start + step->busy;
    queues->busy[BUSY_ENGINE] += step->busy;
    queues_take_banks(queues, step->l1_busy * (float)receivers, now);
    go_far(queues, step, start);

    /* Others leave L2 to it at times, so the share of it limits the rate of copies, but does not draw each one out. */
    double arrival = turn + step->busy + step->latency;
    if (!step->l2_chance)
        return MAX(arrival, queues->dram_free - FAR_QUEUE_CYCLES);
    return draw(queues) < step->dram_chance ? MAX(arrival, queues->dram_free + queues->dram_latency) : arrival;
}

double queues_end(const Queues *queues)
{
    return MAX(MAX(queues->l1_free, queues->l2_free), MAX(queues->dram_free, queues->hot_free));
}

double queues_interference(const Queues *queues)
{
    double hot = queues->busy[BUSY_HOT], dram = queues->busy[BUSY_DRAM];

    return soft_max(hot, dram) - MAX(hot, dram);
}
