/* Each of four schedulers keeps to one warp while it can, and then turns to the oldest whose registers and unit are
 * ready. A long launch is played for a few waves of blocks, or for the start of each block, and scaled up. */
#include "agent/sim/model/replay.h"

#include <math.h>

enum { MAX_STEPS = 3000000, MAX_WAVES = 12, GROUPS_IN_FLIGHT = 8 };

/* How far, in cycles, requests may run ahead of L1. */
enum { L1_QUEUE_CYCLES = 8 };

typedef struct Resident Resident;

typedef struct {
    double opens;     /* by the arrivals so far */
    uint32_t missing; /* arrivals */
} Gate;

typedef struct {
    double ready; /* when its next step may issue; infinite while it waits or has ended */
    SimUnit unit; /* of that step */
    uint32_t arms;
    Timed *step, *stretch_end;
    const Track *track;
    uint32_t visited, visits; /* those begun, and all that are played */
    size_t cue;               /* the next */
    double *registers;
    double groups[QUEUE_COUNT][GROUPS_IN_FLIGHT]; /* when the open group ends, and those committed before it */
    Resident *block;
    const Gate *gate; /* at which it waits, or NULL */
    Timed *waits_in;
    double since, swaps_until;
} Player;

struct Resident {
    Player *players;
    Gate *gates;
    unsigned live;
    uint64_t age;
    double drained; /* when its stores have left L1 */
    double swapped; /* when its busiest word of shared memory is free */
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
    const TimedStretch *stretches;
    Arena *arena;
    Scheduler schedulers[SCHEDULERS];
    Player *players;
    Timed **writers; /* by register: the last step to write it, in any warp */
    Queues queues;
    double next_start, end;
    double start_cycles, start_interval, remote_cycles;
    double fraction;                   /* of each path that is played */
    double wave_starts[MAX_WAVES + 1]; /* the mean for its blocks */
    uint64_t started, to_start;
} Replay;

static Scheduler *scheduler_of(Replay *replay, const Player *player)
{
    return &replay->schedulers[(player - replay->players) % SCHEDULERS];
}

static void resume(Replay *replay, Player *player, double when)
{
    Scheduler *scheduler = scheduler_of(replay, player);

    player->gate = NULL;
    player->ready = when;
    scheduler->wake = MIN(scheduler->wake, MAX(when, scheduler->free));
}

static void find_ready(const Replay *replay, Player *player, double earliest)
{
    const Timed *step = player->step;
    uint32_t latest = 0;

    player->ready = earliest;
    for (uint32_t i = 0; i < step->in_count; i++) {
        if (player->registers[step->in[i]] > player->ready) {
            latest = step->in[i];
            player->ready = player->registers[latest];
        }
    }
    if (player->ready > earliest)
        replay->writers[latest]->waited += player->ready - earliest;
    player->unit = step->arm & ~player->arms ? UNIT_ANY : step->unit;
}

static void release(Replay *replay, Player *player, double when)
{
    when = MAX(when, player->since);
    player->waits_in->waited += when - player->since;
    find_ready(replay, player, when);
    resume(replay, player, player->ready);
}

static void arrive(Replay *replay, Resident *block, const Cue *cue, double when)
{
    Gate *gate = &block->gates[cue->gate];

    gate->opens = MAX(gate->opens, when + (cue->is_remote ? replay->remote_cycles : 0));
    gate->missing -= cue->times;
    for (unsigned w = 0; !gate->missing && w < replay->workload->warps; w++)
        if (block->players[w].gate == gate)
            release(replay, &block->players[w], gate->opens);
}

/* Moves on to a step, if the path has any left. Arrivals that no step has made must not be lost. */
static bool find_step(Replay *replay, Player *player, double now)
{
    const Track *track = player->track;

    while (player->step == player->stretch_end) {
        for (; player->cue < track->cues.count && track->cues.items[player->cue].visit < player->visited; player->cue++)
            if (track->cues.items[player->cue].arrives)
                arrive(replay, player->block, &track->cues.items[player->cue], now);
        if (player->visited == player->visits)
            return false;

        const Visit *visit = &track->visits.items[player->visited++];
        player->arms = visit->arms;
        player->step = replay->stretches[visit->stretch].begin;
        player->stretch_end = replay->stretches[visit->stretch].end;
    }
    return true;
}

static void start_block(Replay *replay, Resident *block, double when)
{
    const Workload *workload = replay->workload;
    const Path *path = &workload->profile->paths.items[replay->started % workload->profile->paths.count];

    when = MAX(when, replay->next_start);
    replay->next_start = when + replay->start_interval;
    replay->wave_starts[replay->started / workload->resident] += when / workload->resident;
    block->age = replay->started++;
    block->live = 0;
    for (size_t g = 0; g < path->arrivals.count; g++)
        block->gates[g] = (Gate){0, path->arrivals.items[g]};
    for (unsigned w = 0; w < workload->warps; w++) {
        Player *player = &block->players[w];
        *player = (Player){.ready = INFINITY, .track = &path->warps[w], .registers = player->registers, .block = block};
        player->visits = (uint32_t)ceil((double)player->track->visits.count * replay->fraction);
        if (find_step(replay, player, when)) {
            block->live++;
            player->unit = player->step->unit;
            resume(replay, player, when + replay->start_cycles * (w + 1) / workload->warps);
        }
    }
}

static void end_warp(Replay *replay, Player *player, double now)
{
    Resident *block = player->block;

    player->ready = INFINITY;
    block->live--;
    replay->end = MAX(replay->end, now);
    if (!block->live && replay->started < replay->to_start)
        start_block(replay, block, MAX(now, block->drained) + replay->start_cycles);
}

/* The next cue, if it is this step's. */
static const Cue *own_cue(const Player *player, const Timed *step, size_t at)
{
    const Cue *cue = at < player->track->cues.count ? &player->track->cues.items[at] : NULL;

    return cue && cue->visit + 1 == player->visited && cue->instr == step->instr ? cue : NULL;
}

/* Makes the step's arrivals count at `when`. Returns the gate that it waits for, or NULL. */
static const Gate *meet(Replay *replay, Player *player, const Timed *step, double when)
{
    const Gate *awaited = NULL;

    for (const Cue *cue; (cue = own_cue(player, step, player->cue)); player->cue++) {
        if (cue->arrives)
            arrive(replay, player->block, cue, when);
        if (cue->waits)
            awaited = &player->block->gates[cue->gate];
    }
    return awaited;
}

/* Returns when the last lane's has landed. */
static double start_copies(Replay *replay, const Player *player, const Timed *step, double now)
{
    unsigned copies = 0, deliveries = 0;
    const Cue *cue;
    double done = now;

    for (size_t at = player->cue; (cue = own_cue(player, step, at)); at++)
        *(cue->arrives ? &deliveries : &copies) += cue->times;
    for (unsigned i = 0; i < copies; i++)
        done = fmax(done, queues_copy(&replay->queues, step, MAX(deliveries / copies, 1), now));
    return done;
}

/* For each swap that succeeds, every other warp of the block that is at it tries in vain. */
static double swap(Replay *replay, Player *player, const Timed *step, double now)
{
    Resident *block = player->block;
    unsigned rivals = 1;

    for (const Player *other = block->players; other < block->players + replay->workload->warps; other++)
        rivals +=
            other != player && (other->swaps_until > now || (isfinite(other->ready) && other->step->kind == STEP_SWAP));

    double served = queues_pass_l1(&replay->queues, MAX(step->busy, step->l1_busy * (float)rivals), now);
    block->swapped = MAX(block->swapped, now) + step->swap_busy;
    return player->swaps_until = MAX(MAX(now + step->latency, served), block->swapped);
}

/* Occupies the step's unit, and returns when its result is there. */
static double execute(Replay *replay, Scheduler *scheduler, Player *player, const Timed *step, double now)
{
    if (step->kind == STEP_BULK)
        return start_copies(replay, player, step, now);
    if (step->kind == STEP_SWAP)
        return swap(replay, player, step, now);
    if (step->unit == UNIT_MEMORY)
        return queues_access(&replay->queues, step, now);

    double start = MAX(now, scheduler->units[step->unit]), end = start + step->busy;
    replay->queues.busy[step->unit] += step->busy;
    scheduler->units[step->unit] = end;
    if (step->kind != STEP_PRODUCT)
        return now + step->latency;
    return fmax(end, queues_take_banks(&replay->queues, step->l1_busy, now)) + step->latency;
}

/* Returns when the warp may issue again, unless `*gate` holds it up. */
static double apply_kind(Replay *replay, Player *player, const Timed *step, double next, double done, const Gate **gate)
{
    double *groups = player->groups[step->queue];

    switch (step->kind) {
    case STEP_STORE:
        player->block->drained = replay->queues.l1_free;
        return next;
    case STEP_BULK:
        meet(replay, player, step, done);
        /* fall through */
    case STEP_COPY:
        groups[0] = MAX(groups[0], done);
        return next;
    case STEP_PRODUCT:
        groups[0] = MAX(groups[0], done);
        return replay->workload->resources->serialises_products ? done : next;
    case STEP_COMMIT:
        memmove(groups + 1, groups, (GROUPS_IN_FLIGHT - 1) * sizeof(double));
        return next;
    case STEP_AWAIT:
        return MAX(next, groups[step->groups ? MIN(step->groups + 1, GROUPS_IN_FLIGHT - 1) : 0]);
    case STEP_BARRIER:
    case STEP_CLUSTER_BARRIER:
        *gate = meet(replay, player, step, done);
        return next;
    case STEP_SWAP:
        return MAX(next, done);
    case STEP_MBARRIER:
        *gate = meet(replay, player, step, step->queue == QUEUE_COPIES ? MAX(next, groups[0]) : next);
        return next;
    case STEP_FAR_FENCE:
        return MAX(next, replay->queues.l2_free) + step->latency;
    case STEP_BRANCH:
        return next + step->latency;
    default:
        return next;
    }
}

static void issue(Replay *replay, Scheduler *scheduler, Player *player, double now)
{
    Timed *step = player->step++;
    const Gate *gate = NULL;
    double next = scheduler->wake = scheduler->free = now + step->issues;

    replay->queues.busy[BUSY_ISSUE] += step->issues;
    if (!(step->arm & ~player->arms)) {
        double done = execute(replay, scheduler, player, step, now);
        for (uint32_t i = 0; i < step->out_count; i++) {
            player->registers[step->out[i]] = done;
            replay->writers[step->out[i]] = step;
        }
        if (step->kind != STEP_COMPUTE) {
            next = apply_kind(replay, player, step, next, done, &gate);
            next = gate && !gate->missing ? MAX(next, gate->opens) : next;
            step->waited += next - scheduler->free;
        }
    }
    if (!find_step(replay, player, next)) {
        end_warp(replay, player, step->kind == STEP_BRANCH ? scheduler->free : next);
    } else if (gate && gate->missing) {
        player->ready = INFINITY;
        player->gate = gate;
        player->waits_in = step;
        player->since = next;
    } else {
        find_ready(replay, player, next);
    }
}

/* Blocks share DRAM evenly, since accesses that wait for it keep their order. */
static bool goes_before(const Player *a, const Player *b)
{
    return a->step->dram_busy > 0 && b->step->dram_busy > 0 ? a->ready < b->ready : a->block->age < b->block->age;
}

/* Issues one step if any is ready, and else sleeps until one is. */
static void advance(Replay *replay, Scheduler *scheduler)
{
    double now = scheduler->wake, soonest = INFINITY;
    Player *chosen = NULL;

    scheduler->units[UNIT_MEMORY] = replay->queues.l1_free - L1_QUEUE_CYCLES;
    if (scheduler->last && MAX(scheduler->last->ready, scheduler->units[scheduler->last->unit]) <= now) {
        issue(replay, scheduler, scheduler->last, now);
        return;
    }
    for (unsigned i = 0; i < scheduler->count; i++) {
        Player *player = scheduler->players[i];
        double start = MAX(player->ready, scheduler->units[player->unit]);
        soonest = MIN(soonest, start);
        if (start <= now && (!chosen || goes_before(player, chosen)))
            chosen = player;
    }
    scheduler->last = chosen;
    if (chosen)
        issue(replay, scheduler, chosen, now);
    else
        scheduler->wake = soonest;
}

/* Paths that are cut short, or the unlike blocks of a cluster, can leave a gate without an arrival. */
static bool release_stranded(Replay *replay)
{
    Player *first = NULL;

    for (Player *player = replay->players;
         player < replay->players + (size_t)replay->workload->resident * replay->workload->warps; player++)
        if (player->gate && (!first || player->since < first->since))
            first = player;
    if (first)
        release(replay, first, first->gate->opens);
    return first;
}

static void seat_blocks(Replay *replay)
{
    const Workload *workload = replay->workload;
    unsigned resident = workload->resident, registers = workload->profile->code->registers;
    Resident *blocks = ARENA_ARRAY(replay->arena, Resident, resident);
    size_t gates = 0;

    VEC_FOR_EACH (path, workload->profile->paths)
        gates = MAX(gates, path->arrivals.count);
    replay->writers = ARENA_ARRAY(replay->arena, Timed *, registers);
    replay->players = ARENA_ARRAY(replay->arena, Player, resident * workload->warps);
    for (Scheduler *scheduler = replay->schedulers; scheduler < replay->schedulers + SCHEDULERS; scheduler++) {
        scheduler->players = ARENA_ARRAY(replay->arena, Player *, resident * workload->warps);
        scheduler->wake = INFINITY;
    }
    for (unsigned i = 0; i < resident * workload->warps; i++) {
        Scheduler *scheduler = scheduler_of(replay, &replay->players[i]);
        replay->players[i].registers = ARENA_ARRAY(replay->arena, double, registers);
        scheduler->players[scheduler->count++] = &replay->players[i];
    }
    for (unsigned b = 0; b < resident; b++) {
        blocks[b].players = &replay->players[(size_t)b * workload->warps];
        blocks[b].gates = ARENA_ARRAY(replay->arena, Gate, gates);
        start_block(replay, &blocks[b], 0);
    }
}

static void set_latencies(Replay *replay)
{
    const DeviceFile *device = replay->workload->device;
    unsigned resident_warps = arch_limits(arch_number(device->arch))->warps;

    replay->remote_cycles = device->remote_shared_ns * device->cycles_per_ns / 2;
    replay->start_interval = device->cycles_per_ns * replay->workload->sharers / device->blocks_per_ns;
    /* Half of an empty block's life goes to retiring the one before it, and half to starting its warps. */
    replay->start_cycles = resident_warps * timing_cycles_each(device, device->warps_per_ns) / 2;
}

/* What is left out is whole waves, so that the last one is played as it is. */
static void choose_length(Replay *replay)
{
    const Workload *workload = replay->workload;
    const Profile *profile = workload->profile;
    double steps = 1;

    for (size_t s = 0; s < profile->code->stretches.count; s++)
        steps += (double)profile->visits[s] * (double)profile->code->stretches.items[s].count;

    double waves = MAX_STEPS / (steps / (double)profile->paths.count * workload->resident);
    replay->fraction = MIN(waves, 1);
    replay->to_start =
        MIN((uint64_t)MIN(MAX(waves, 1), MAX_WAVES) * workload->resident + workload->blocks % workload->resident,
            workload->blocks);
}

static void play(Replay *replay)
{
    for (;;) {
        Scheduler *first = replay->schedulers;
        for (Scheduler *scheduler = first + 1; scheduler < replay->schedulers + SCHEDULERS; scheduler++)
            first = scheduler->wake < first->wake ? scheduler : first;
        if (!isinf(first->wake))
            advance(replay, first);
        else if (!release_stranded(replay))
            return;
    }
}

/* The time of one more block in the middle of the launch, without the filling and draining at its ends. */
static double steady_cycles(const Replay *replay, const double *busy, double end)
{
    uint64_t waves = replay->to_start / replay->workload->resident;
    double each = end / (double)replay->to_start;

    if (waves > 3)
        each = (replay->wave_starts[waves - 1] - replay->wave_starts[1]) / (double)(waves - 2) /
               replay->workload->resident;
    for (unsigned i = 0; i < BUSY_COUNT; i++)
        each = MAX(each, busy[i] / (double)replay->to_start);
    return each;
}

Replayed model_replay(const Workload *workload, const TimedStretch *stretches)
{
    Replay replay = {workload, stretches, arena_new(), .queues = queues_new(workload->device)};
    Replayed result;

    set_latencies(&replay);
    choose_length(&replay);
    seat_blocks(&replay);
    play(&replay);

    double end = MAX(MAX(replay.end, 1), queues_end(&replay.queues));
    for (unsigned i = 0; i < BUSY_COUNT; i++)
        result.busy[i] = replay.queues.busy[i] / (i < UNIT_MEMORY ? SCHEDULERS : 1);
    result.cycles = (end + steady_cycles(&replay, result.busy, end) * (double)(workload->blocks - replay.to_start)) /
                    replay.fraction;
    result.scale = (double)workload->blocks / (double)replay.to_start / replay.fraction;
    result.cycles += queues_interference(&replay.queues) * result.scale;
    for (unsigned i = 0; i < BUSY_COUNT; i++)
        result.busy[i] *= result.scale / result.cycles;
    arena_free(replay.arena);
    return result;
}
