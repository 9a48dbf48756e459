#include "agent/sim/ops/delivery.h"

#include "agent/sim/check/events.h"
#include "agent/sim/ops/atomic.h"
#include "agent/sim/stop.h"

Delivery *delivery_add(SimBlock *block, uint32_t pieces, uint32_t piece_bytes)
{
    Delivery *delivery = memory_resize(NULL, 1, sizeof *delivery + pieces * (sizeof(uint32_t) + piece_bytes));

    *delivery = (Delivery){.pieces = pieces, .piece_bytes = piece_bytes, .positions = (uint32_t *)(delivery + 1)};
    delivery->bytes = (uint8_t *)(delivery->positions + pieces);
    *(block->deliveries ? block->end_of_deliveries : &block->deliveries) = delivery;
    block->end_of_deliveries = &delivery->next;
    return delivery;
}

static void land_piece(const Delivery *delivery, uint32_t position, const uint8_t *bytes)
{
    Storage *target = delivery->target;
    const Op *op = delivery->op;

    if (op->mode != MOD_UNKNOWN) {
        atomic_combine(op->form->types[0], op->mode, SPACE_SHARED, target->bytes + position, bytes,
                       delivery->piece_bytes);
        return;
    }
    memcpy(target->bytes + position, bytes, delivery->piece_bytes);
    if (target->undefined)
        memset(target->undefined + position, 0, delivery->piece_bytes);
}

uint32_t delivery_land(SimBlock *block, uint32_t mbarrier, uint32_t phases)
{
    Delivery **link = &block->deliveries;

    while (*link && (*link)->mbarrier != mbarrier)
        link = &(*link)->next;

    Delivery *delivery = *link;
    if (!delivery)
        return 0;
    for (size_t i = 0; i < delivery->pieces; i++)
        land_piece(delivery, delivery->positions[i], delivery->bytes + i * delivery->piece_bytes);
    if (block->races)
        events_at(block, delivery->event)->time = (Time)phases;

    uint32_t size = delivery->pieces * delivery->piece_bytes;
    *link = delivery->next;
    block->end_of_deliveries = *link ? block->end_of_deliveries : link;
    free(delivery);
    return size;
}

void delivery_drop_all(SimBlock *block)
{
    for (Delivery *next; block->deliveries; block->deliveries = next) {
        next = block->deliveries->next;
        free(block->deliveries);
    }
}

void delivery_check_exit(const Warp *warp)
{
    for (const Delivery *delivery = warp->block->deliveries; delivery; delivery = delivery->next)
        if (delivery->sender != warp->block)
            sim_fault(warp, delivery->op, first_lane(warp->active), FAULT_RACE,
                      "this block has exited without waiting for what %s copies into its shared memory here",
                      sim_name_block(delivery->sender).text);
}
