#include "agent/sim/check/sums.h"

#include "agent/sim/stop.h"

/* Compilers copy sums about, and ptxas gives all the copies one register. */
static bool only_carries(const Op *op)
{
    return op->form->op == OP_MOV || op->form->op == OP_SELP;
}

/* Arithmetic between the products of a group that is still open makes ptxas run them one by one. That is slow, but
 * right. */
static bool is_too_soon(const Warp *warp, const Op *op, SimOrigin origin)
{
    return op->taint == TAINT_HANDLED || (uint32_t)origin < warp->product_groups;
}

void sums_check_use(Warp *warp, const Op *op, Mask lanes)
{
    /* The last inputs of a product are its own sums. */
    unsigned inputs = only_carries(op) || !lanes ? 0 : op->in_count - (op->form->op == OP_WGMMA ? op->out_count : 0);

    for (unsigned i = 0; i < inputs; i++) {
        const Taint *taint = taint_of(warp, op->in[i]);
        unsigned lane = first_lane(lanes);
        if (!taint || !taint->bits.lane[lane] || !sums_are_origin(taint->origins[lane]))
            continue;
        /* Without optimisation, sums are kept on the stack between the products. */
        if (op->accesses_memory && (op->memory.space == SPACE_LOCAL || warp->block->launch->sim->module->debug))
            taint_assign(warp, op->in[i], ALL_LANES, NULL);
        else if (is_too_soon(warp, op, taint->origins[lane]))
            sim_fault(warp, op, lane, FAULT_RACE,
                      "it reads a sum of the wgmma at %s, before a wgmma.wait_group has waited for it",
                      sim_name_line(taint_origin_op(warp, taint->origins[lane])).text);
    }
}

void sums_complete(Warp *warp, uint32_t groups)
{
    for (Frame *frame = warp->frame; frame; frame = frame->caller) {
        for (uint32_t row = 0; frame->taints && row < frame->routine->rows; row++) {
            Taint *taint = &frame->taints[row];
            uint32_t left = 0;
            for (unsigned l = 0; taint->any && l < LANES; l++) {
                if (sums_are_origin(taint->origins[l]) && (uint32_t)taint->origins[l] < groups)
                    taint->bits.lane[l] = 0;
                left |= taint->bits.lane[l];
            }
            taint->any = left;
        }
    }
}
