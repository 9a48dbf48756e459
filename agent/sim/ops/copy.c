/* cp.async. A copy is a load and a store, done at once: that is one of the orders a GPU may choose.
 * Only the race checker knows that it is still in flight. */
#include "agent/sim/check/race.h"
#include "agent/sim/check/taint.h"
#include "agent/sim/ops/bulk.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/mbarrier.h"
#include "agent/sim/ops/memory.h"

/* Input 2 says how many bytes the source has. Zeros stand for the rest, which is not read. */
static void run_short_load(Warp *warp, const Op *op)
{
    const Row *sizes = row_at(warp, op->in[2]);
    Mask active = warp->active, whole = 0;

    for (unsigned word = 0; word < op->out_count; word++) {
        row_commit_word(warp, row_at(warp, op->out[word]), 0);
        taint_assign(warp, op->out[word], active, NULL);
    }
    FOR_EACH_LANE (l, active) {
        uint64_t address = access_address(warp, op, l);
        whole |= sizes->lane[l] >= op->memory.size ? lane_bit(l) : 0;
        for (unsigned at = 0; sizes->lane[l] < op->memory.size && at < sizes->lane[l]; at++)
            row_at(warp, op->out[at / 4])->lane[l] |= (uint32_t)*access_bytes(warp, op, l, address + at, 1)
                                                      << at % 4 * 8;
    }
    warp_activate(warp, whole);
    memory_run_load(warp, op);
    warp_activate(warp, active);
}

static void run_commit(Warp *warp, const Op *op __attribute__((unused)))
{
    if (warp->block->races)
        races_commit_copies(warp->block->races, warp);
}

static void run_wait(Warp *warp, const Op *op)
{
    if (warp->block->races)
        races_await_copies(warp->block->races, warp, (int)op->number);
}

/* The optional fourth operand is a count of bytes, a predicate that means none, or a 64-bit cache policy. */
static bool decode_source_size(Decoder *d, unsigned size, SimValue *bytes)
{
    const PtxOperand *operand = d->instr->operand_count > 3 ? decode_operand(d, 3) : NULL;
    PtxType type = operand && operand->kind == OPERAND_REGISTER
                       ? d->routine->function->registers.items[operand->reg].type
                       : TYPE_U32;

    if (!operand || (d->instr->operand_count == 4 && decode_take_word(d, "L2::cache_hint")))
        return false;
    *bytes = decode_source(d, operand, type == TYPE_PRED ? TYPE_PRED : TYPE_U32);
    if (type == TYPE_PRED) {
        SimValue ignores = *bytes;
        *bytes = decode_temporary(d, 32);
        decode_as(d, "selp.b32", *bytes, decode_constant(d, 0, 32), decode_constant(d, size, 32), ignores);
    }
    return true;
}

static void decode_transfer(Decoder *d)
{
    const PtxOperand *count = decode_operand(d, 2);
    unsigned size = count->kind == OPERAND_INTEGER ? (unsigned)MIN(count->bits, 32) : 0;
    Place target = memory_decode_place(d, decode_operand(d, 0), SPACE_SHARED, size);
    Place source = memory_decode_place(d, decode_operand(d, 1), SPACE_GLOBAL, size);
    SimValue words[4], bytes;

    decode_take(d, MOD_CACHE_HINT);
    if (!decode_require(d, decode_choice(d, MOD_CA, MOD_CG) != MOD_UNKNOWN && size >= 4 && size <= 16))
        return;
    for (unsigned i = 0; i < COUNT_OF(words); i++)
        words[i] = decode_temporary(d, 32);
    source.use.is_async = target.use.is_async = true;

    bool may_be_short = decode_source_size(d, size, &bytes);
    Op *load = memory_decode_load(d, &source, words);
    if (may_be_short) {
        op_read(load, bytes);
        load->run = run_short_load;
    }
    memory_decode_store(d, &target, words);
}

void copy_decode(Decoder *d)
{
    decode_require(d, decode_take(d, MOD_ASYNC));
    if (decode_take(d, MOD_BULK)) {
        bulk_decode(d);
        return;
    }
    switch (decode_choice(d, MOD_COMMIT_GROUP, MOD_WAIT_GROUP, MOD_WAIT_ALL, MOD_MBARRIER)) {
    case MOD_COMMIT_GROUP:
        decode_op(d, run_commit);
        break;
    case MOD_WAIT_GROUP:
        if (decode_require(d, decode_operand(d, 0)->kind == OPERAND_INTEGER))
            decode_op(d, run_wait)->number = MIN(decode_operand(d, 0)->bits, INT32_MAX);
        break;
    case MOD_WAIT_ALL:
        decode_op(d, run_wait)->number = UINT64_MAX;
        break;
    case MOD_MBARRIER:
        decode_require(d, decode_take(d, MOD_ARRIVE));
        decode_op(d, run_wait)->number = UINT64_MAX;
        mbarrier_decode_action(d, decode_take(d, MOD_NOINC) ? MOD_ARRIVE : MOD_ASYNC, decode_operand(d, 0),
                               d->form->space, decode_constant(d, 1, 32));
        break;
    default:
        decode_transfer(d);
    }
}
