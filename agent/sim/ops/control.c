/* A call copies its arguments from the caller's stack frame to the callee's, and a return copies the results back. */
#include "agent/sim/ops/control.h"

#include "agent/sim/check/taint.h"
#include "agent/sim/frame.h"
#include "agent/sim/ops/barrier.h"
#include "agent/sim/ops/cluster.h"
#include "agent/sim/ops/collective.h"
#include "agent/sim/ops/memory.h"
#include "agent/sim/ops/runtime.h"
#include "agent/sim/ops/stack.h"
#include "agent/sim/stop.h"
#include "agent/sim/warp.h"

#include <inttypes.h>

static void run_fall_through(Warp *warp, const Op *op)
{
    warp_jump(warp, op, op->next);
}

static void run_branch(Warp *warp, const Op *op)
{
    warp_jump(warp, op, op->targets[0]);
}

static void run_indexed_branch(Warp *warp, const Op *op)
{
    const Row *indices = row_at(warp, op->in[0]);

    FOR_EACH_LANE (l, warp->active) {
        if (indices->lane[l] >= op->target_count)
            sim_fault(warp, op, l, FAULT_OUT_OF_BOUNDS, "a branch to entry %u of a table of %u", indices->lane[l],
                      op->target_count);
        warp_park(warp, warp_op(warp, op->targets[indices->lane[l]]), warp->frame, lane_bit(l));
    }
    warp_count_loop(warp);
    warp->active = 0;
}

static void run_exit(Warp *warp, const Op *op __attribute__((unused)))
{
    cluster_prepare_exit(warp);
    warp_exit(warp);
    collective_settle(warp);
    barrier_note_exit(warp);
    cluster_note_exit(warp);
}

static void run_trap(Warp *warp, const Op *op)
{
    sim_fault(warp, op, first_lane(warp->active), FAULT_TRAP, "the kernel ran `%s`", op->form->spelling);
}

static void copy_slots(Warp *warp, const Frame *to, const SimSlots *to_slots, const Frame *from,
                       const SimSlots *from_slots)
{
    for (size_t i = 0; i < MIN(to_slots->count, from_slots->count); i++) {
        const SimSlot *target = &to_slots->items[i], *source = &from_slots->items[i];
        frame_copy(warp, to->stack_base + target->offset, from->stack_base + source->offset,
                   MIN(target->size, source->size));
    }
}

static void run_return(Warp *warp, const Op *op __attribute__((unused)))
{
    Frame *frame = warp->frame;
    const Op *call = frame->call;

    copy_slots(warp, frame->caller, &call->call->results, frame, &frame->routine->results);
    warp_park(warp, warp_op(warp, call->next), frame_leave(warp, frame), warp->active);
    warp->active = 0;
}

static void enter(Warp *warp, const Op *op, const PtxFunction *callee)
{
    const Routine *routine = warp->block->launch->program->routines[callee->id];

    if (!routine || callee->is_entry)
        sim_stop(warp, op, STATUS_UNSUPPORTED, "a call of %s, which this module does not define as a function",
                 callee->name);

    Frame *frame = frame_open(warp, routine, op);
    taint_open_frame(warp, frame);
    copy_slots(warp, frame, &routine->params, warp->frame, &op->call->arguments);
    warp_park(warp, warp_op(warp, routine->first_op), frame, warp->active);
}

static void run_call(Warp *warp, const Op *op)
{
    enter(warp, op, op->call->callee);
    warp_count_loop(warp);
    warp->active = 0;
}

static void run_indirect_call(Warp *warp, const Op *op)
{
    const PtxModule *module = warp->block->launch->sim->module;

    warp_count_loop(warp);
    for (Mask left = warp->active; left; left &= ~warp->active) {
        uint64_t address = wide_input(warp, op, 0, first_lane(left));
        uint64_t index = (address - region_address(REGION_CODE)) / FUNCTION_SPACING;
        Mask same = 0;
        if (index >= module->functions.count || address % FUNCTION_SPACING)
            sim_fault(warp, op, first_lane(left), FAULT_OUT_OF_BOUNDS,
                      "a call of address 0x%" PRIx64 ", where there is no function", address);
        FOR_EACH_LANE (l, left)
            same |= wide_input(warp, op, 0, l) == address ? lane_bit(l) : 0;
        warp_activate(warp, same);
        enter(warp, op, module->functions.items[index]);
    }
    warp->active = 0;
}

static Op *end_with(Decoder *d, Handler handler)
{
    Op *op = decode_op(d, handler);

    decode_end_run(d, op);
    return op;
}

void control_decode_fall_through(Decoder *d)
{
    end_with(d, run_fall_through);
}

/* Moves a register or an immediate to or from its slot in the frame. */
static void transfer(Decoder *d, SimValue value, uint32_t offset, bool to_stack)
{
    Place place = {decode_stack_address(d, offset), {.lanes = ALL_LANES, .space = SPACE_LOCAL, .size = value.bits / 8}};
    SimValue words[2] = {decode_word(d, value.low), decode_word(d, value.high)};

    (to_stack ? memory_decode_store : memory_decode_load)(d, &place, words);
}

static void transfer_registers(Decoder *d, const PtxVariables *variables, bool to_stack)
{
    VEC_FOR_EACH (variable, *variables) {
        if ((*variable)->space != SPACE_REG)
            continue;

        SimValue value = decode_register(d, (*variable)->reg);
        transfer(d, value, d->places[(*variable)->id], to_stack);
    }
}

void control_decode_prologue(Decoder *d)
{
    if (d->routine->function->is_entry)
        return;
    transfer_registers(d, &d->routine->function->params, false);
    if (d->ops.count)
        control_decode_fall_through(d);
}

void control_decode_return(Decoder *d)
{
    const PtxFunction *function = d->routine->function;

    if (!function->is_entry)
        transfer_registers(d, &function->results, true);
    end_with(d, function->is_entry ? run_exit : run_return);
}

/* An earlier launch may have left the address of any function in memory, as in an object with virtual methods. */
static void reach_indirect_targets(Decoder *d)
{
    VEC_FOR_EACH (function, d->sim->module->functions)
        decode_reach(d, *function);
}

static void place_call_operands(Decoder *d, const PtxOperand *list, SimSlots *slots, uint32_t *spare)
{
    for (unsigned i = 0; list && i < list->count; i++) {
        const PtxOperand *operand = &list->items[i];
        SimSlot slot = {*spare, REGISTER_SLOT_BYTES, NULL};
        if (operand->kind != OPERAND_VARIABLE)
            *spare += REGISTER_SLOT_BYTES;
        else if (decode_require(d, operand->variable->space == SPACE_PARAM &&
                                       operand->variable->owner == d->routine->function &&
                                       !decode_is_kernel_param(d, operand->variable)))
            slot = (SimSlot){d->places[operand->variable->id], (uint32_t)operand->variable->size, NULL};
        VEC_PUSH(d->program->arena, *slots, slot);
    }
}

static void transfer_call_operands(Decoder *d, const PtxOperand *list, const SimSlots *slots, bool to_stack)
{
    for (unsigned i = 0; list && i < list->count; i++) {
        const PtxOperand *operand = &list->items[i];
        if (operand->kind == OPERAND_REGISTER)
            transfer(d, decode_register(d, operand->reg), slots->items[i].offset, to_stack);
        else if (operand->kind != OPERAND_VARIABLE && to_stack)
            transfer(d, decode_source(d, operand, operand->kind == OPERAND_F32 ? TYPE_F32 : TYPE_B64),
                     slots->items[i].offset, true);
    }
}

static void decode_call(Decoder *d)
{
    unsigned at = decode_operand(d, 0)->kind == OPERAND_LIST;
    const PtxOperand *results = at ? decode_operand(d, 0) : NULL, *callee = decode_operand(d, at);
    bool has_arguments = at + 1 < d->instr->operand_count && d->instr->operands[at + 1].kind == OPERAND_LIST;
    const PtxOperand *arguments = has_arguments ? &d->instr->operands[at + 1] : NULL;
    SimCall *call = ARENA_NEW(d->program->arena, SimCall);
    uint32_t spare = d->spare_stack;
    Op *op;

    place_call_operands(d, results, &call->results, &spare);
    place_call_operands(d, arguments, &call->arguments, &spare);
    transfer_call_operands(d, arguments, &call->arguments, true);
    if (callee->kind != OPERAND_FUNCTION) {
        SimValue address = decode_source(d, callee, TYPE_U64);
        reach_indirect_targets(d);
        op_read(op = end_with(d, run_indirect_call), address);
    } else {
        call->callee = callee->function;
        decode_reach(d, call->callee);

        Handler built_in = call->callee->has_body ? NULL : runtime_find(call);
        op = built_in ? decode_op(d, built_in) : end_with(d, run_call);
    }
    op->call = call;
    transfer_call_operands(d, results, &call->results, false);
}

static void set_targets(Decoder *d, Op *op, const PtxOperand *labels, size_t count)
{
    op->targets = ARENA_ARRAY(d->program->arena, uint32_t, count);
    op->target_count = (uint32_t)count;
    for (size_t i = 0; i < count && decode_require(d, labels[i].kind == OPERAND_LABEL); i++)
        op->targets[i] = d->routine->flow->block_of[labels[i].label->instr];
}

static void decode_indexed_branch(Decoder *d)
{
    SimValue index = decode_input(d, 0, TYPE_U32);
    const PtxOperand *table = decode_operand(d, 1);
    Op *op = end_with(d, run_indexed_branch);

    op_read(op, index);
    if (decode_require(d, decode_take(d, MOD_IDX) && table->kind == OPERAND_TARGETS))
        set_targets(d, op, table->targets->items.items, table->targets->items.count);
}

void control_decode(Decoder *d)
{
    decode_take(d, MOD_UNI);
    switch (d->form->op) {
    case OP_BRA:
        set_targets(d, end_with(d, run_branch), decode_operand(d, 0), 1);
        break;
    case OP_BRX:
        decode_indexed_branch(d);
        break;
    case OP_CALL:
        decode_call(d);
        break;
    case OP_RET:
        control_decode_return(d);
        break;
    default:
        end_with(d, d->form->op == OP_EXIT ? run_exit : run_trap);
    }
}
