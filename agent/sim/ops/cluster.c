/* A launch without clusters has clusters of one block. */
#include "agent/sim/ops/cluster.h"

#include "agent/sim/check/events.h"
#include "agent/sim/check/race.h"
#include "agent/sim/ops/delivery.h"
#include "agent/sim/warp.h"
#include "agent/sim/watcher.h"

/* One for each parity, so that a waiter learns nothing from arrivals for the next phase. */
#define BARRIER_KEY(phase) (UINT64_MAX - BARRIERS - (phase) % 2)

static void settle(SimCluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        const SimBlock *block = cluster->blocks[rank];
        FOR_EACH_LANE (w, block->live_warps)
            if (block->warps[w].live & ~block->warps[w].at_cluster_barrier)
                return;
    }
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        SimBlock *block = cluster->blocks[rank];
        FOR_EACH_LANE (w, block->live_warps) {
            Warp *warp = &block->warps[w];
            warp->waiting &= ~warp->awaiting_cluster;
            warp->at_cluster_barrier = warp->awaiting_cluster = 0;
        }
        block->signalled = true;
    }
    cluster->phase++;
    cluster->has_arrivals = false;
    if (cluster->events)
        events_pass_barrier(cluster->events);
}

static void publish(Warp *warp, bool releases)
{
    SimBlock *block = warp->block;
    uint64_t key = BARRIER_KEY(block->cluster->phase);

    if (!block->races)
        return;
    FOR_EACH_LANE (l, warp->active)
        order_publish(races_order(block->races), warp_thread(warp, l), key, releases, false);
    events_post(warp, warp->active, key, releases);
}

static void run_arrive(Warp *warp, const Op *op)
{
    publish(warp, !ptx_has(op->form, MOD_RELAXED));
    warp->at_cluster_barrier |= warp->active;
    if (warp->at_cluster_barrier == warp->live)
        watcher_tell_meeting(warp, op, (Meeting){PLACE_CLUSTER, warp->block->cluster->phase, .arrives = true});
    warp->block->cluster->has_arrivals = true;
    settle(warp->block->cluster);
}

static void run_wait(Warp *warp, const Op *op)
{
    Mask early = warp->active & warp->at_cluster_barrier, others = warp->active & ~early;

    warp->awaiting_cluster |= early;
    warp_wait(warp, op);
    warp->waiting &= ~others;
}

static void run_acquire(Warp *warp, const Op *op)
{
    SimBlock *block = warp->block;
    uint64_t key = BARRIER_KEY(block->cluster->phase - 1);

    watcher_tell_meeting(warp, op, (Meeting){PLACE_CLUSTER, block->cluster->phase - 1, .waits = true});
    if (!block->races)
        return;
    FOR_EACH_LANE (l, warp->active)
        order_observe(races_order(block->races), warp_thread(warp, l), key, true);
    events_read_board(warp, warp->active, key, true);
}

void cluster_decode_barrier(Decoder *d)
{
    decode_take(d, MOD_ALIGNED);
    if (decode_take(d, MOD_ARRIVE)) {
        decode_ignore(d, MOD_RELEASE, MOD_RELAXED);
        decode_op(d, run_arrive);
    } else if (decode_require(d, decode_take(d, MOD_WAIT))) {
        decode_take(d, MOD_ACQUIRE);
        decode_end_run(d, decode_op(d, run_wait));
        decode_op(d, run_acquire);
    }
}

/* As at a barrier of the block, a thread that has ended counts as having arrived. */
void cluster_prepare_exit(Warp *warp)
{
    SimBlock *block = warp->block;

    if (block->cluster->size == 1 || !block->races)
        return;
    if (block->live_warps == lane_bit(warp->index) && warp->active == warp->live) {
        events_check_exit(warp);
        delivery_check_exit(warp);
    }
    publish(warp, true);
}

void cluster_note_exit(Warp *warp)
{
    if (warp->block->cluster->has_arrivals)
        settle(warp->block->cluster);
}

static void run_map(Warp *warp, const Op *op)
{
    FOR_EACH_LANE (l, warp->active) {
        uint64_t address = wide_input(warp, op, 0, l);
        uint32_t low = shared_address_in(warp->block, (uint32_t)address, row_at(warp, op->in[2])->lane[l]);
        wide_output(warp, op, l, address >> 32 << 32 | low);
    }
}

static void run_rank_of(Warp *warp, const Op *op)
{
    FOR_EACH_LANE (l, warp->active)
        wide_output(warp, op, l, shared_address_rank(warp->block, row_at(warp, op->in[0])->lane[l]));
}

void cluster_decode_address(Decoder *d)
{
    bool maps = d->form->op == OP_MAPA;
    PtxType type = d->form->types[0];
    SimValue address = decode_input(d, 1, type), rank = maps ? decode_input(d, 2, TYPE_U32) : decode_constant(d, 0, 32);
    SimValue result = decode_result(d, decode_operand(d, 0), maps ? type : TYPE_U32);
    Op *op = decode_op(d, maps ? run_map : run_rank_of);

    op_read(op, (SimValue){address.low, address.high, 64});
    op_read(op, rank);
    op_write(op, result);
    op->wide_args = 1;
}

/* Those with axes stand in x, y, z order. */
enum { CLUSTER_ID = 0, CLUSTERS = 3, BLOCK_ID = 6, BLOCKS = 9, RANK = 12, RANKS, IS_EXPLICIT, REGISTERS };

static void run_register(Warp *warp, const Op *op)
{
    const SimBlock *block = warp->block;
    Dim3 grid = block->launch->grid, shape = block->launch->cluster;
    uint32_t values[REGISTERS] = {[BLOCKS] = shape.x,
                                  shape.y,
                                  shape.z,
                                  [RANK] = block->rank,
                                  [RANKS] = block->cluster->size,
                                  [IS_EXPLICIT] = word_of_bool(block->launch->has_explicit_cluster)};

    for (unsigned axis = 0; axis < 3; axis++) {
        values[CLUSTER_ID + axis] = block->id[axis] / values[BLOCKS + axis];
        values[CLUSTERS + axis] = (uint32_t[]){grid.x, grid.y, grid.z}[axis] / values[BLOCKS + axis];
        values[BLOCK_ID + axis] = block->id[axis] % values[BLOCKS + axis];
    }
    row_commit_word(warp, row_at(warp, op->out[0]), values[op->number]);
}

bool cluster_decode_register(Decoder *d, const char *name, SimValue *value)
{
    static const char *const names[REGISTERS] = {
        "%clusterid.x",      "%clusterid.y",      "%clusterid.z",     "%nclusterid.x",     "%nclusterid.y",
        "%nclusterid.z",     "%cluster_ctaid.x",  "%cluster_ctaid.y", "%cluster_ctaid.z",  "%cluster_nctaid.x",
        "%cluster_nctaid.y", "%cluster_nctaid.z", "%cluster_ctarank", "%cluster_nctarank", "%is_explicit_cluster"};

    for (unsigned i = 0; i < REGISTERS; i++) {
        if (!text_equal(name, names[i]))
            continue;
        Op *op = decode_op(d, run_register);
        op->number = i;
        op_write(op, *value = decode_temporary(d, 32));
        return true;
    }
    return false;
}
