/* The memory system of the replay: a chain of queues, L1 to L2 to DRAM, of which one multiprocessor has its share.
 * A step's use of them is its average over the sample, and a seeded draw decides each time how far a load has to go. */
#ifndef AGENT_SIM_MODEL_QUEUES_H
#define AGENT_SIM_MODEL_QUEUES_H

#include "agent/sim/model/timing.h"

/* What can be busy: each SimUnit, with the issue slots in place of UNIT_ANY, and then these. */
enum { BUSY_ISSUE = UNIT_ANY, BUSY_L2 = UNIT_COUNT, BUSY_DRAM, BUSY_HOT, BUSY_ENGINE, BUSY_COUNT };

/* All in cycles. */
typedef struct {
    double banks_free, l1_free, l2_free, dram_free, hot_free, engine_free;
    double l2_latency, dram_latency;
    double in_flight, in_flight_at; /* DRAM's work for the requests that are under way, and when that was so */
    double loaded_latency;
    double busy[BUSY_COUNT];
    uint64_t random;
} Queues;

Queues queues_new(const DeviceFile *device);

/* These return when the data arrives. A bulk copy fills the shared memory of `receivers` blocks. */
double queues_access(Queues *queues, const Timed *step, double now);
double queues_copy(Queues *queues, const Timed *step, unsigned receivers, double now);

/* Each takes the banks of shared memory for so long, and returns the end of that. A warp's own accesses also wait
 * behind those that L1 cannot send on yet; wgmma and the copy engine do not. */
double queues_take_banks(Queues *queues, double cycles, double now);
double queues_pass_l1(Queues *queues, double cycles, double now);

/* The further cycles that it costs that the busiest line's slice of L2 is also on the way to DRAM. */
double queues_interference(const Queues *queues);

/* When all are empty. */
double queues_end(const Queues *queues);

#endif
