/* The simulated device has one multiprocessor. A block's clock counts the instructions
 * of its warps, and runs at one tick a nanosecond, so that the time a kernel sees is the same on every run. */
#include "agent/sim/ops/special.h"

#include "agent/sim/ops/cluster.h"

enum { TICKS_PER_INSTRUCTION = 4, MAX_SLEEP_NS = 1000000, RESIDENT_WARPS = 64 };

static void run_thread_id(Warp *warp, const Op *op)
{
    row_commit(warp, row_at(warp, op->out[0]), &warp->block->launch->thread_ids[warp->index][op->number - SREG_TID_X]);
}

static uint32_t component(Dim3 extent, unsigned axis)
{
    return axis == 0 ? extent.x : axis == 1 ? extent.y : extent.z;
}

/* Ops within a run see the clock of the run's start, plus their place in it. */
static uint64_t read_clock(const Warp *warp, const Op *op)
{
    const Op *last = op;

    while (!last->ends_run)
        last++;
    return (warp->block->clock + (uint64_t)MAX(last->run_length - (last - op), 0)) * TICKS_PER_INSTRUCTION + 1;
}

static uint64_t uniform_value(const Warp *warp, const Op *op)
{
    const SimRun *launch = warp->block->launch;
    PtxSpecial special = (PtxSpecial)op->number;
    uint64_t grid_sync = launch->cooperative ? region_address(REGION_GRID_SYNC) : 0;

    switch (special) {
    case SREG_NTID_X ... SREG_NTID_Z:
        return component(launch->block, special - SREG_NTID_X);
    case SREG_CTAID_X ... SREG_CTAID_Z:
        return warp->block->id[special - SREG_CTAID_X];
    case SREG_NCTAID_X ... SREG_NCTAID_Z:
        return component(launch->grid, special - SREG_NCTAID_X);
    case SREG_WARPID:
        return warp->index;
    case SREG_DYNAMIC_SMEM_SIZE:
        return launch->dynamic_shared_bytes;
    case SREG_TOTAL_SMEM_SIZE:
        return launch->program->static_shared_bytes + launch->dynamic_shared_bytes;
    case SREG_ENVREG1:
        return grid_sync >> 32;
    case SREG_ENVREG2:
        return grid_sync;
    case SREG_CLOCK_HI:
    case SREG_GLOBALTIMER_HI:
        return read_clock(warp, op) >> 32;
    default:
        return read_clock(warp, op);
    }
}

static void run_uniform(Warp *warp, const Op *op)
{
    uint64_t value = uniform_value(warp, op);

    for (unsigned i = 0; i < op->out_count; i++, value >>= 32)
        row_commit_word(warp, row_at(warp, op->out[i]), (uint32_t)value);
}

static uint32_t lane_value(PtxSpecial special, unsigned lane)
{
    Mask below = lane_bit(lane) - 1, through = below | lane_bit(lane);

    switch (special) {
    case SREG_LANEID:
        return lane;
    case SREG_LANEMASK_EQ:
        return lane_bit(lane);
    case SREG_LANEMASK_LE:
        return through;
    case SREG_LANEMASK_LT:
        return below;
    case SREG_LANEMASK_GE:
        return ~below;
    default:
        return ~through;
    }
}

/* The registers that the parser knows only by name. */
static bool named_constant(Decoder *d, const char *name, uint32_t *value)
{
    if (!text_equal(name, "%reserved_smem_offset_1"))
        return false;
    /* Cooperative groups keep the state of tiles wider than a warp here. */
    SharedArray *reserved = &d->program->shared.items[SHARED_RESERVED];
    if (!reserved->size) {
        reserved->offset = d->program->shared_storage_bytes;
        reserved->size = RESERVED_SHARED_BYTES;
        d->program->shared_storage_bytes += RESERVED_SHARED_BYTES;
    }
    *value = reserved->address;
    return true;
}

SimValue special_decode_read(Decoder *d, const PtxOperand *operand, PtxType type)
{
    PtxSpecial special = operand->special;
    unsigned bits = type == TYPE_PRED ? 32 : ptx_type_bits(type);
    uint32_t constant = 0;
    SimValue value;
    Row row;

    switch (special) {
    case SREG_OTHER:
        if (cluster_decode_register(d, operand->text, &value))
            return value;
        decode_require(d, named_constant(d, operand->text, &constant));
        return decode_constant(d, constant, bits);
    case SREG_SMID:
    case SREG_NSMID:
    case SREG_GRIDID:
    case SREG_NWARPID:
        return decode_constant(d, special == SREG_NWARPID ? RESIDENT_WARPS : special != SREG_SMID, bits);
    case SREG_LANEID ... SREG_LANEMASK_GT:
        ACROSS_LANES (l)
            row.lane[l] = lane_value(special, l);
        return decode_lane_constants(d, &row);
    default: {
        value = decode_temporary(d, special == SREG_CLOCK64 || special == SREG_GLOBALTIMER ? 64 : 32);
        Op *op = decode_op(d, special <= SREG_TID_Z ? run_thread_id : run_uniform);
        op->number = special;
        op_write(op, value);
        if (bits < 32)
            decode_extract(d, value, value, 0, bits, false);
        return value;
    }
    }
}

static void run_sleep(Warp *warp, const Op *op)
{
    uint32_t nanoseconds = row_at(warp, op->in[0])->lane[first_lane(warp->active)];

    warp->block->clock += MIN(nanoseconds, MAX_SLEEP_NS) / TICKS_PER_INSTRUCTION;
    warp->polled = true;
}

void special_decode_sleep(Decoder *d)
{
    SimValue duration = decode_input(d, 0, TYPE_U32);

    op_read(decode_op(d, run_sleep), duration);
}
