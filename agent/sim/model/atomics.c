#include "agent/sim/model/atomics.h"

#include <math.h>

enum { SLOT_BITS = 12, SLOTS = 1 << SLOT_BITS };

/* Of several busy lines, some share a slice of L2. On an H100, 2 to 64 of them took 1.4 to 2.3 times as long as one. */
#define CROWDED_SLICE 1.6

/* A request takes a turn in each of its sectors, and more where several of its lanes want one word. */
typedef struct {
    uint64_t line;
    uint32_t turns, float_turns[SECTORS_PER_LINE];
    uint32_t clusters, last_cluster;
    uint64_t buffer_lines;
    Demand *demand; /* that takes most of its turns, by a running vote */
    uint32_t votes;
} HotLine;

/* Small tables with no collisions handled: a line that is hot keeps its slot. */
struct Atomics {
    HotLine lines[SLOTS];
    uint32_t swaps[SLOTS], most_swaps; /* by word of shared memory, in this cluster's first block */
    uint32_t clusters;
};

Atomics *atomics_new(void)
{
    return memory_new(1, sizeof(Atomics));
}

void atomics_free(Atomics *atomics)
{
    free(atomics);
}

void atomics_begin_cluster(Atomics *atomics)
{
    atomics->clusters++;
    atomics->most_swaps = 0;
    memset(atomics->swaps, 0, sizeof atomics->swaps);
}

static bool is_float(const Op *op)
{
    return ptx_type_class(op->form->types[0]) == CLASS_FLOAT;
}

/* For each lane, how many lanes before it want the same word. Returns the most. */
static unsigned rank_lanes(const Access *access, uint8_t *ranks)
{
    unsigned most = 0;

    FOR_EACH_LANE (l, access->lanes) {
        ranks[l] = 0;
        FOR_EACH_LANE (other, access->lanes & (Mask)low_bits(l))
            ranks[l] += access->positions.lane[other] == access->positions.lane[l];
        most = MAX(most, ranks[l]);
    }
    return most;
}

/* ptxas combines a warp's integers if it sees that they go to one word, and the hardware counts lanes that add 1. */
static bool is_combined_in_shared(const Op *op)
{
    const PtxOperand *address = &op->instr->operands[op->form->op == OP_ATOM], *value = address + 1;

    return address->items->kind == OPERAND_VARIABLE ||
           (ptx_has(op->form, MOD_ADD) && value->kind == OPERAND_INTEGER && value->bits == 1);
}

/* Shared memory has atomics only for 32-bit integers, and exchanges. ptxas makes the others a loop of those. */
static void note_shared(Atomics *atomics, const Warp *warp, const Op *op, const Access *access, Demand *demand)
{
    uint8_t ranks[LANES];
    uint32_t before = atomics->most_swaps;

    demand->is_swap = (is_float(op) || access->size > 4) && !ptx_has(op->form, MOD_CAS) && !ptx_has(op->form, MOD_EXCH);
    if (demand->is_swap || !is_combined_in_shared(op))
        demand->repeats += rank_lanes(access, ranks);
    FOR_EACH_LANE (l, demand->is_swap && !warp->block->rank ? access->lanes : 0) {
        uint32_t count = ++atomics->swaps[access->positions.lane[l] / 4 % SLOTS];
        atomics->most_swaps = MAX(atomics->most_swaps, count);
    }
    demand->swaps += (double)(atomics->most_swaps - before) * warp->block->cluster->size;
}

static void take_turn(Atomics *atomics, const Access *access, unsigned lane, bool of_floats, Demand *demand)
{
    uint64_t address = region_address(access->window.region) + access_offset(access, lane), line = address / LINE_BYTES;
    HotLine *hot = &atomics->lines[line * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS)];

    if (hot->line != line && hot->clusters < 2)
        *hot = (HotLine){.line = line, .buffer_lines = access->window.size / LINE_BYTES + 1};
    if (hot->line != line)
        return;
    hot->turns++;
    hot->float_turns[address / SECTOR_BYTES % SECTORS_PER_LINE] += of_floats;
    hot->clusters += hot->last_cluster != atomics->clusters;
    hot->last_cluster = atomics->clusters;
    hot->demand = hot->votes ? hot->demand : demand;
    hot->votes = hot->demand == demand ? hot->votes + 1 : hot->votes - 1;
}

static void note_global(Atomics *atomics, const Op *op, const Access *access, Demand *demand)
{
    const uint32_t *positions = access->positions.lane;
    uint8_t ranks[LANES];
    /* ptxas sums a warp's integers first if they all go to one word. */
    bool is_combined = rank_lanes(access, ranks) + 1 == lane_count(access->lanes) && !is_float(op);

    FOR_EACH_LANE (l, is_combined ? access->lanes & -access->lanes : access->lanes) {
        bool has_turn = false;
        FOR_EACH_LANE (other, access->lanes & (Mask)low_bits(l))
            has_turn |= positions[other] / SECTOR_BYTES == positions[l] / SECTOR_BYTES && ranks[other] == ranks[l];
        if (has_turn)
            continue;
        take_turn(atomics, access, l, is_float(op), demand);
        demand->later_turns += ranks[l] > 0;
    }
}

void atomics_note(Atomics *atomics, const Warp *warp, const Op *op, const Access *access, Demand *demand)
{
    if (access->window.space == SPACE_SHARED)
        note_shared(atomics, warp, op, access, demand);
    else if (access->window.space == SPACE_GLOBAL)
        note_global(atomics, op, access, demand);
}

/* A line that most of the sampled clusters use is taken to be used by all. The others still have only so many lines
 * to spread over, of which the sample has met `used`. */
static double scale_of(const Atomics *atomics, const HotLine *hot, uint64_t clusters, unsigned used)
{
    double scale = (double)clusters / atomics->clusters;

    if (hot->clusters > 1 && 2 * hot->clusters > atomics->clusters)
        return scale;
    return MAX(scale * MIN((double)used / (double)hot->buffer_lines, 1), 1);
}

/* A sum of floats must be there before the next can begin in its sector. */
static double sampled_ns(const HotLine *hot, const DeviceFile *device)
{
    double ns = hot->turns / device->contended_atomics_per_ns;

    for (unsigned sector = 0; sector < SECTORS_PER_LINE; sector++)
        ns = fmax(ns, hot->float_turns[sector] / device->contended_floats_per_ns);
    return ns;
}

void atomics_settle(const Atomics *atomics, const DeviceFile *device, uint64_t clusters)
{
    const HotLine *busiest = NULL;
    double most = 0, second = 0, turns = 0;

    for (const HotLine *hot = atomics->lines; hot < atomics->lines + SLOTS; hot++)
        if (hot->demand)
            hot->demand->atomic_lines++;
    for (const HotLine *hot = atomics->lines; hot < atomics->lines + SLOTS; hot++) {
        double scale = hot->demand ? scale_of(atomics, hot, clusters, hot->demand->atomic_lines) : 0;
        double ns = sampled_ns(hot, device) * scale;
        second = MAX(second, MIN(ns, most));
        if (ns > most) {
            busiest = hot;
            most = ns;
            turns = hot->turns * scale;
        }
    }
    if (busiest) {
        busiest->demand->hot_atomics = turns;
        busiest->demand->hot_ns = most + (CROWDED_SLICE - 1) * second;
    }
}
