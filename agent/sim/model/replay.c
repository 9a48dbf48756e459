/* Each of four schedulers keeps to one warp while it can, and then turns to the oldest whose registers and unit are
 * ready. Memory is a chain of queues, L1 to L2 to DRAM, of which this multiprocessor has its share. A step's use of
 * them is its average over the sample, and a seeded draw decides each time how far a load has to go.
 *
 * A long launch is played for a few waves of blocks, or for the start of each block, and scaled up. */
#include "agent/sim/model/replay.h"

#include <math.h>

enum { SCHEDULERS = 4, MAX_STEPS = 3000000, MAX_WAVES = 12, COPY_GROUPS = 8 };

/* How far, in cycles, requests may run ahead of L1, and L1 ahead of what lies behind it. */
enum { L1_QUEUE_CYCLES = 32, FAR_QUEUE_CYCLES = 1000, TENSOR_LATENCY = 24 };

/* A step with its times in cycles. */
typedef struct {
    const uint32_t *in, *out;
    uint32_t in_count, out_count, groups;
    StepKind kind;
    SimUnit unit;
    float issues, busy, latency;
    float l2_busy, dram_busy;
    float l2_chance, dram_chance; /* that a load goes at least that far */
} Timed;

typedef struct {
    const Timed *begin, *end;
} TimedBlock;

typedef struct Resident Resident;

typedef struct {
    double ready; /* when its next step may issue; infinite while it waits or has ended */
    SimUnit unit; /* of that step */
    const Timed *step, *block_end;
    const uint32_t *path, *path_end;
    double *registers;
    double copies[COPY_GROUPS]; /* when the open group of cp.async ends, and those committed before it */
    Resident *block;
    bool at_barrier;
} Player;

struct Resident {
    Player *players;
    unsigned live, waiting;
    uint64_t age;
    double drained; /* when its stores have left L1 */
};

typedef struct {
    Player **players;
    unsigned count;
    Player *last;      /* to issue */
    double wake, free; /* when it looks for work next; when its last issue ends */
    double units[UNIT_COUNT];
} Scheduler;

typedef struct {
    const Workload *workload;
    Arena *arena;
    TimedBlock *blocks;
    Scheduler schedulers[SCHEDULERS];
    Player *players;
    double l1_free, l2_free, dram_free, next_start, end;
    double l2_latency, dram_latency, branch_cycles, barrier_cycles, start_cycles, start_interval;
    double busy[BUSY_COUNT];
    double fraction; /* of each path that is played */
    uint64_t started, to_start, random;
} Replay;

/* Cycles of one multiprocessor for each thing, given their rate on the whole GPU. */
static double cycles_each(const DeviceFile *device, double per_ns)
{
    return device->cycles_per_ns * device->sm_count / per_ns;
}

static void time_compute(const DeviceFile *device, const Cost *cost, Timed *timed)
{
    const double rates[UNIT_COUNT] = {
        [UNIT_FP32] = device->fp32_per_ns,         [UNIT_LOGIC] = device->logic_per_ns,
        [UNIT_MULTIPLY] = device->multiply_per_ns, [UNIT_FP64] = device->fp64_per_ns,
        [UNIT_SPECIAL] = device->special_per_ns,   [UNIT_TENSOR] = device->tensor_macs_per_ns};
    double latency = cost->unit == UNIT_FP64      ? device->fp64_ns
                     : cost->unit == UNIT_SPECIAL ? device->special_ns
                                                  : device->fp32_ns;

    timed->busy =
        cost->unit == UNIT_ANY ? 0 : (float)(cost->load * SCHEDULERS * cycles_each(device, rates[cost->unit]));
    timed->latency = (float)(cost->depth * latency * device->cycles_per_ns);
    if (cost->unit == UNIT_TENSOR)
        timed->latency = TENSOR_LATENCY + timed->busy / 2;
}

static void time_memory(const Workload *workload, const Demand *demand, double runs, Timed *timed)
{
    const DeviceFile *device = workload->device;
    double pass = cycles_each(device, demand->is_atomic ? device->shared_atomic_per_ns : device->shared_per_ns);
    double line_rate = demand->is_atomic ? device->atomic_lines_per_ns
                       : demand->writes  ? device->l2_write_lines_per_ns
                                         : device->l2_read_lines_per_ns;
    double byte_rate = demand->writes ? device->l2_write_bytes_per_ns : device->l2_read_bytes_per_ns;
    /* A copy moves as many bytes each way, so writing takes what reading leaves of its time. */
    double ns_per_byte = demand->writes ? 2 / device->dram_copy_bytes_per_ns - 1 / device->dram_read_bytes_per_ns
                                        : (1 - demand->dram_split) / device->dram_read_bytes_per_ns +
                                              demand->dram_split / device->dram_split_bytes_per_ns;

    timed->busy = (float)(MAX((demand->wavefronts + demand->repeats) * pass,
                              demand->lines * cycles_each(device, device->l1_lines_per_ns)) /
                          runs);
    timed->latency = (float)((demand->far_requests ? device->l1_ns : device->shared_ns) * device->cycles_per_ns);
    timed->l2_busy = (float)(MAX(demand->l2_lines * cycles_each(device, line_rate),
                                 demand->l2_sectors * SECTOR_BYTES * cycles_each(device, byte_rate)) /
                             runs);
    timed->dram_busy = (float)(demand->dram_bytes * ns_per_byte * device->cycles_per_ns * workload->sharers / runs);
    timed->l2_chance = (float)MIN(demand->missing_requests / runs, 1);
    if (demand->l2_sectors > 0)
        timed->dram_chance = timed->l2_chance * (float)MIN(demand->dram_bytes / (demand->l2_sectors * SECTOR_BYTES), 1);
}

static Timed time_step(const Workload *workload, const SimStep *step, double runs)
{
    Timed timed = {step->in.items, step->out.items, (uint32_t)step->in.count, (uint32_t)step->out.count,
                   step->groups,   step->cost.kind, step->cost.unit,          .issues = step->cost.issues};
    double misses = step->cost.kind == STEP_SPILL ? 1 : workload->spill_miss_rate;

    if (step->cost.unit != UNIT_MEMORY) {
        time_compute(workload->device, &step->cost, &timed);
    } else if (step->cost.kind == STEP_SHUFFLE) {
        timed.busy = (float)cycles_each(workload->device, workload->device->shuffle_per_ns);
        timed.latency = (float)(workload->device->shuffle_ns * workload->device->cycles_per_ns);
    } else if (step->cost.kind == STEP_SPILL || step->cost.kind == STEP_RELOAD) {
        Demand spill = {
            .wavefronts = 1, .l2_sectors = misses * LINE_BYTES / SECTOR_BYTES, .writes = step->cost.kind == STEP_SPILL};
        time_memory(workload, &spill, 1, &timed);
    } else {
        time_memory(workload, &workload->demands[step->instr], runs, &timed);
    }
    return timed;
}

/* Returns the steps of an average block. */
static double time_code(Replay *replay)
{
    const Profile *profile = replay->workload->profile;
    double total = 0;

    replay->blocks = ARENA_ARRAY(replay->arena, TimedBlock, profile->code->blocks.count);
    for (size_t b = 0; b < profile->code->blocks.count; b++) {
        const SimSteps *steps = &profile->code->blocks.items[b];
        Timed *timed = ARENA_ARRAY(replay->arena, Timed, steps->count);
        for (size_t i = 0; profile->entries[b] && i < steps->count; i++)
            timed[i] = time_step(replay->workload, &steps->items[i], (double)profile->entries[b]);
        replay->blocks[b] = (TimedBlock){timed, timed + steps->count};
        total += (double)profile->entries[b] * (double)steps->count;
    }
    return total / (double)profile->paths.count;
}

static double draw(Replay *replay)
{
    replay->random = replay->random * 6364136223846793005U + 1442695040888963407U;
    return (double)(replay->random >> 11) * 0x1p-53;
}

static Scheduler *scheduler_of(Replay *replay, const Player *player)
{
    return &replay->schedulers[(player - replay->players) % SCHEDULERS];
}

/* Moves on to a step, if the path has any left, and finds when its registers are ready. */
static bool prepare(Replay *replay, Player *player, double earliest)
{
    while (player->step == player->block_end) {
        if (player->path == player->path_end)
            return false;
        player->step = replay->blocks[*player->path].begin;
        player->block_end = replay->blocks[*player->path++].end;
    }
    for (uint32_t i = 0; i < player->step->in_count; i++)
        earliest = MAX(earliest, player->registers[player->step->in[i]]);
    player->ready = earliest;
    player->unit = player->step->unit;
    return true;
}

static void resume(Replay *replay, Player *player, double when)
{
    Scheduler *scheduler = scheduler_of(replay, player);

    player->at_barrier = false;
    player->ready = when;
    scheduler->wake = MIN(scheduler->wake, MAX(when, scheduler->free));
}

static void start_block(Replay *replay, Resident *block, double when)
{
    const Workload *workload = replay->workload;
    const Path *path = &workload->profile->paths.items[replay->started % workload->profile->paths.count];

    when = MAX(when, replay->next_start);
    replay->next_start = when + replay->start_interval;
    block->age = replay->started++;
    block->live = block->waiting = 0;
    for (unsigned w = 0; w < workload->warps; w++) {
        Player *player = &block->players[w];
        player->path = path->warps[w].items;
        player->path_end = player->path + (size_t)ceil((double)path->warps[w].count * replay->fraction);
        player->step = player->block_end = NULL;
        if (prepare(replay, player, 0)) {
            block->live++;
            resume(replay, player, when + replay->start_cycles * (w + 1) / workload->warps);
        }
    }
}

static void release_barrier(Replay *replay, Resident *block, double now)
{
    if (!block->waiting || block->waiting < block->live)
        return;
    block->waiting = 0;
    for (Player *player = block->players; player < block->players + replay->workload->warps; player++) {
        if (player->at_barrier) {
            prepare(replay, player, now + replay->barrier_cycles);
            resume(replay, player, player->ready);
        }
    }
}

static void end_warp(Replay *replay, Player *player, double now)
{
    Resident *block = player->block;

    player->ready = INFINITY;
    block->live--;
    release_barrier(replay, block, now);
    replay->end = MAX(replay->end, now);
    if (!block->live && replay->started < replay->to_start)
        start_block(replay, block, MAX(now, block->drained) + replay->start_cycles);
}

/* Returns when the data arrives. */
static double access_memory(Replay *replay, const Timed *step, double now)
{
    double served = replay->l1_free = MAX(replay->l1_free, now) + step->busy, chance = draw(replay);

    if (step->l2_busy > 0) {
        replay->l2_free = MAX(replay->l2_free, served - step->busy) + step->l2_busy;
        replay->dram_free = MAX(replay->dram_free, served - step->busy) + step->dram_busy;
        replay->l1_free = MAX(served, MAX(replay->l2_free, replay->dram_free) - FAR_QUEUE_CYCLES);
        replay->busy[BUSY_L2] += step->l2_busy;
        replay->busy[BUSY_DRAM] += step->dram_busy;
    }
    if (chance >= step->l2_chance)
        return served + step->latency;

    /* Slices of L2 lie at different distances, and the other multiprocessors get in the way. */
    double spread = 0.5 + draw(replay), arrival = MAX(served, replay->l2_free);
    if (chance >= step->dram_chance)
        return arrival + replay->l2_latency * spread;
    return MAX(arrival, replay->dram_free) + replay->dram_latency * spread;
}

/* Returns when the warp may issue again. */
static double apply_kind(Replay *replay, Player *player, const Timed *step, double next, double done)
{
    switch (step->kind) {
    case STEP_STORE:
        player->block->drained = replay->l1_free;
        return next;
    case STEP_COPY:
        player->copies[0] = MAX(player->copies[0], done);
        return next;
    case STEP_COMMIT:
        memmove(player->copies + 1, player->copies, (COPY_GROUPS - 1) * sizeof(double));
        return next;
    case STEP_AWAIT:
        return MAX(next, player->copies[step->groups ? MIN(step->groups + 1, COPY_GROUPS - 1) : 0]);
    case STEP_BRANCH:
        return next + replay->branch_cycles;
    default:
        return next;
    }
}

static void issue(Replay *replay, Scheduler *scheduler, Player *player, double now)
{
    const Timed *step = player->step++;
    double done = now + step->latency;

    scheduler->wake = scheduler->free = now + step->issues;
    replay->busy[BUSY_ISSUE] += step->issues;
    replay->busy[step->unit] += step->busy;
    if (step->unit == UNIT_MEMORY)
        done = access_memory(replay, step, now);
    else
        scheduler->units[step->unit] = now + step->busy;
    for (uint32_t i = 0; i < step->out_count; i++)
        player->registers[step->out[i]] = done;
    if (!prepare(replay, player, apply_kind(replay, player, step, scheduler->free, done))) {
        end_warp(replay, player, scheduler->free);
    } else if (step->kind == STEP_BARRIER) {
        player->ready = INFINITY;
        player->at_barrier = true;
        player->block->waiting++;
        /* A barrier waits for the stores before it. */
        release_barrier(replay, player->block, MAX(now, player->block->drained));
    }
}

/* Issues one step if any is ready, and else sleeps until one is. */
static void advance(Replay *replay, Scheduler *scheduler)
{
    double now = scheduler->wake, soonest = INFINITY;
    Player *chosen = NULL;

    scheduler->units[UNIT_MEMORY] = replay->l1_free - L1_QUEUE_CYCLES;
    if (scheduler->last && MAX(scheduler->last->ready, scheduler->units[scheduler->last->unit]) <= now) {
        issue(replay, scheduler, scheduler->last, now);
        return;
    }
    for (unsigned i = 0; i < scheduler->count; i++) {
        Player *player = scheduler->players[i];
        double start = MAX(player->ready, scheduler->units[player->unit]);
        soonest = MIN(soonest, start);
        if (start <= now && (!chosen || player->block->age < chosen->block->age))
            chosen = player;
    }
    scheduler->last = chosen;
    if (chosen)
        issue(replay, scheduler, chosen, now);
    else
        scheduler->wake = soonest;
}

static void seat_blocks(Replay *replay, unsigned resident)
{
    const Workload *workload = replay->workload;
    Resident *blocks = ARENA_ARRAY(replay->arena, Resident, resident);

    replay->players = ARENA_ARRAY(replay->arena, Player, resident * workload->warps);
    for (Scheduler *scheduler = replay->schedulers; scheduler < replay->schedulers + SCHEDULERS; scheduler++) {
        scheduler->players = ARENA_ARRAY(replay->arena, Player *, resident * workload->warps);
        scheduler->wake = INFINITY;
    }
    for (unsigned i = 0; i < resident * workload->warps; i++) {
        Player *player = &replay->players[i];
        Scheduler *scheduler = scheduler_of(replay, player);
        player->ready = INFINITY;
        player->block = &blocks[i / workload->warps];
        player->registers = ARENA_ARRAY(replay->arena, double, workload->profile->code->registers);
        scheduler->players[scheduler->count++] = player;
    }
    for (unsigned b = 0; b < resident; b++) {
        blocks[b].players = &replay->players[(size_t)b * workload->warps];
        start_block(replay, &blocks[b], 0);
    }
}

static void set_latencies(Replay *replay)
{
    const DeviceFile *device = replay->workload->device;
    unsigned resident_warps = arch_limits(arch_number(device->arch))->warps;

    replay->l2_latency = device->l2_ns * device->cycles_per_ns;
    replay->dram_latency = device->dram_ns * device->cycles_per_ns;
    replay->barrier_cycles = device->barrier_ns * device->cycles_per_ns;
    replay->branch_cycles = MAX(device->loop_ns - 3 * device->fp32_ns, 0) * device->cycles_per_ns;
    replay->start_interval = device->cycles_per_ns * replay->workload->sharers / device->blocks_per_ns;
    /* Half of an empty block's life goes to retiring the one before it, and half to starting its warps. */
    replay->start_cycles = resident_warps * cycles_each(device, device->warps_per_ns) / 2;
}

Replayed model_replay(const Workload *workload)
{
    Replay replay = {.workload = workload, .arena = arena_new()};
    unsigned resident = (unsigned)MIN(workload->resident, workload->blocks);
    double waves = MAX_STEPS / MAX(time_code(&replay) * resident, 1);
    Replayed result;

    set_latencies(&replay);
    replay.fraction = MIN(waves, 1);
    replay.to_start = (uint64_t)MIN(MAX(waves, 1), MAX_WAVES) * resident;
    if (workload->blocks < replay.to_start + resident)
        replay.to_start = workload->blocks;
    seat_blocks(&replay, resident);
    for (;;) {
        Scheduler *first = replay.schedulers;
        for (Scheduler *scheduler = first + 1; scheduler < replay.schedulers + SCHEDULERS; scheduler++)
            first = scheduler->wake < first->wake ? scheduler : first;
        if (isinf(first->wake))
            break;
        advance(&replay, first);
    }

    double end = MAX(MAX(replay.end, 1), MAX(replay.l1_free, MAX(replay.l2_free, replay.dram_free)));
    result.cycles = end / replay.fraction * (double)workload->blocks / (double)replay.to_start;
    for (unsigned i = 0; i < BUSY_COUNT; i++)
        result.busy[i] = replay.busy[i] / end / (i < UNIT_MEMORY ? SCHEDULERS : 1);
    arena_free(replay.arena);
    return result;
}
