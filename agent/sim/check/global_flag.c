/* Any word that strong accesses use may be a flag, through which one block learns what another has done. */
#include "agent/sim/check/global_check.h"
#include "agent/sim/stop.h"

INLINE unsigned first_word(const Check *check)
{
    return check->offset % SHADOW_PAGE_BYTES / 4;
}

/* A barrier of the grid counts all its rounds in one word. A block that saw the end of a round only after another had
 * begun the next would be ordered after that block, and their races hidden. So a block that has polled a flag lets the
 * others poll it before it goes on, which only a single host thread can arrange. */
static void note_poll(const Check *check)
{
    SimBlock *block = check->warp->block;

    check->footprints->polled = address_of(check);
    if (block->launch->host_threads == 1 && block->launch->resident > 1) {
        check->warp->yielded |= check->warp->active;
        block->gives_way = true;
    }
}

void flag_count(const Check *check)
{
    SimRun *launch = check->warp->block->launch;

    if (launch->host_threads == 1 || check->footprints->polled != address_of(check))
        return;
    launch->needs_one_thread = true;
    finish(check);
    sim_abandon(check->warp);
}

void flag_observe(const Check *check)
{
    const Op *op = check->op;
    bool acquires = op->memory.acquires || order_takes_ticket(check->warp, op, check->lane);

    if (!check->page->flags || op->memory.within_block || !(op->result_is_used || acquires))
        return;
    for (unsigned word = 0; word < access_words(check->access); word++)
        relay_observe(check->order->relay, check->stamp.thread, check->page->flags[first_word(check) + word], acquires);
    if (check->page->flags[first_word(check)] && op->result_is_used &&
        (!(check->stamp.marks & WRITES) ||
         (op->memory.write_kind != WRITE_SWAP && !order_has_operand(check->warp, op, check->lane))))
        note_poll(check);
}

void flag_publish(const Check *check)
{
    Relay *relay = check->order->relay;

    if (check->op->memory.within_block || !(check->facts || relay_has_released(relay, check->stamp.thread)))
        return;
    for (unsigned word = 0; word < access_words(check->access); word++)
        relay_publish(relay, check->stamp.thread, &shadow_make_flags(check->page)[first_word(check) + word],
                      check->facts);
}

/* A flag that is stored with no release still says that the loads behind the block's last barrier have arrived. CUB's
 * in-place selection relies on that. */
Knowledge *flag_facts(const Check *check)
{
    const MemoryUse *use = &check->op->memory;
    SimOrder *order = check->order;
    Knowledge *signal = NULL, *reads = NULL;

    if (use->strength == ACCESS_PLAIN || use->within_block)
        return NULL;
    if (use->releases)
        return order_facts(order, check->warp->index, check->access->lanes);
    if (use->is_signal && check->footprints->has_stored_volatile)
        signal = knowledge_fact(relay_key(order->block, ABOUT_BLOCKS_SIGNAL), ++order->now);
    if (!(check->stamp.marks & IS_ATOMIC) && check->footprints->has_loaded && order->floor > order->started)
        reads = knowledge_fact(relay_key(order->block, ABOUT_BLOCKS_READS), order->floor);

    Knowledge *facts = knowledge_union(signal, reads);
    knowledge_drop(signal);
    knowledge_drop(reads);
    return facts;
}
