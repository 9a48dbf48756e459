#include "agent/sim/check/events.h"

#include "agent/sim/check/race.h"
#include "agent/sim/stop.h"

enum { MAX_EVENTS = 1 << 25, FIRST_BOARDS = 64 };

typedef struct {
    uint64_t key;
    Knowledge *facts; /* NULL in a free slot */
} Board;

struct Events {
    VEC(Event) all;
    size_t behind_barrier; /* how many of them */
    Board *boards;         /* a hash table */
    size_t board_count, slots;
};

Events *events_new(void)
{
    return memory_new(1, sizeof(Events));
}

void events_restart(Events *events)
{
    for (size_t i = 0; i < events->slots; i++)
        knowledge_replace(&events->boards[i].facts, NULL);
    events->all.count = events->behind_barrier = events->board_count = 0;
}

void events_free(Events *events)
{
    if (!events)
        return;
    events_restart(events);
    VEC_FREE(events->all);
    free(events->boards);
    free(events);
}

size_t events_count(const Events *events)
{
    return events->all.count;
}

Event *events_at(const SimBlock *block, uint32_t event)
{
    return &block->cluster->events->all.items[event];
}

uint64_t events_counter(const SimBlock *block, EventKind kind, uint32_t id)
{
    return ((uint64_t)kind + 1) << 56 | (uint64_t)id << 32 | (uint32_t)block->number;
}

uint32_t events_begin(const Warp *warp, const Op *op, unsigned lane, EventKind kind, uint64_t counter, Time time)
{
    Events *events = warp->block->cluster->events;

    if (events->all.count == MAX_EVENTS)
        sim_stop(warp, op, STATUS_UNSUPPORTED,
                 "the race checker cannot follow a cluster through more than %d asynchronous or remote accesses; use "
                 "--checks memory",
                 MAX_EVENTS);
    VEC_PUSH(NULL, events->all,
             (Event){counter, op, time, (uint16_t)warp_thread(warp, lane), (uint8_t)kind, warp->block->rank, 0});
    return (uint32_t)events->all.count - 1;
}

/* Before the cluster's first barrier, only a flag can tell that another block runs. */
static void check_started(const Warp *warp, const Op *op, unsigned lane, const Window *window)
{
    const SimBlock *block = warp->block;
    const Relay *relay = races_order(block->races)->relay;

    if (block->cluster->phase)
        return;
    for (unsigned doer = 0; doer < block->launch->threads; doer++)
        if (relay_knows(relay, warp_thread(warp, lane), true, (uint32_t)window->block->number, doer, 0))
            return;
    sim_fault(warp, op, lane, FAULT_RACE,
              "it uses %s in the shared memory of %s, which may not have started; begin the kernel with a barrier of "
              "the cluster",
              window->name, sim_name_block(window->block).text);
}

uint32_t events_begin_remote(const Warp *warp, const Op *op, const Access *access)
{
    unsigned lane = first_lane(access->lanes);
    uint64_t counter = events_counter(warp->block, EVENT_REMOTE, 0);
    uint32_t event = events_begin(warp, op, lane, EVENT_REMOTE, counter, races_order(warp->block->races)->now);

    events_check_alive(warp, op, lane, &access->window);
    check_started(warp, op, lane, &access->window);
    events_at(warp->block, event)->target = access->window.block->rank;
    return event;
}

static void observe(const Warp *warp, Mask lanes, Knowledge *facts, bool acquires)
{
    FOR_EACH_LANE (l, facts ? lanes : 0)
        relay_observe(races_order(warp->block->races)->relay, warp_thread(warp, l), facts, acquires);
}

void events_learn(const Warp *warp, Mask lanes, uint64_t counter, Time time)
{
    Knowledge *fact = knowledge_fact(counter, time);

    observe(warp, lanes, fact, true);
    knowledge_drop(fact);
}

/* The key's board, or the free slot where it would go. */
static Board *find_board(const Events *events, uint64_t key)
{
    size_t slot = key * 0x9e3779b97f4a7c15U >> 32;

    while (events->boards[slot &= events->slots - 1].facts && events->boards[slot].key != key)
        slot++;
    return &events->boards[slot];
}

static void grow_boards(Events *events)
{
    Board *old = events->boards;
    size_t slots = events->slots;

    events->slots = MAX(2 * slots, FIRST_BOARDS);
    events->boards = memory_new(events->slots, sizeof(Board));
    for (size_t i = 0; i < slots; i++)
        if (old[i].facts)
            *find_board(events, old[i].key) = old[i];
    free(old);
}

static void post_take(Events *events, uint64_t key, Knowledge *facts)
{
    if (!facts)
        return;
    if (2 * events->board_count >= events->slots)
        grow_boards(events);

    Board *board = find_board(events, key);
    events->board_count += !board->facts;
    board->key = key;
    knowledge_replace(&board->facts, knowledge_union(facts, board->facts));
    knowledge_drop(facts);
}

void events_post(const Warp *warp, Mask lanes, uint64_t key, bool own_doings)
{
    SimOrder *order = races_order(warp->block->races);
    Knowledge *facts = own_doings ? order_facts(order, warp->index, lanes) : NULL;

    FOR_EACH_LANE (l, lanes) {
        relay_tell(order->relay, warp_thread(warp, l), &facts);
        relay_publish(order->relay, warp_thread(warp, l), &facts, NULL);
    }
    post_take(warp->block->cluster->events, key, facts);
}

void events_post_flag(const Warp *warp, unsigned lane, uint64_t key, bool releases)
{
    SimOrder *order = races_order(warp->block->races);
    unsigned thread = warp_thread(warp, lane);
    Knowledge *facts = knowledge_fact(events_counter(warp->block, EVENT_REMOTE, 0), order->now + 1);

    if (releases)
        events_post(warp, lane_bit(lane), key, true);
    relay_publish(order->relay, thread, &facts, NULL);
    post_take(warp->block->cluster->events, key, facts);
}

void events_post_counter(const SimBlock *block, uint64_t key, uint64_t counter, Time time)
{
    post_take(block->cluster->events, key, knowledge_fact(counter, time));
}

void events_read_board(const Warp *warp, Mask lanes, uint64_t key, bool acquires)
{
    const Events *events = warp->block->cluster->events;

    if (events->board_count)
        observe(warp, lanes, find_board(events, key)->facts, acquires);
}

void events_check_alive(const Warp *warp, const Op *op, unsigned lane, const Window *window)
{
    if (!window->block->live_warps)
        sim_fault(warp, op, lane, FAULT_RACE,
                  "it uses %s in the shared memory of %s, which has exited; end the kernel with a barrier of the "
                  "cluster",
                  window->name, sim_name_block(window->block).text);
}

void events_pass_barrier(Events *events)
{
    events->behind_barrier = events->all.count;
}

/* A barrier of the cluster does not end a copy between blocks: only the receiver's wait does. */
static void check_copies_sent(const Warp *warp, const Relay *relay)
{
    VEC_FOR_EACH (event, warp->block->cluster->events->all)
        if (event->kind == EVENT_DELIVERY && event->rank == warp->block->rank && event->op->form->op == OP_CP &&
            event->op->form->second_space != SPACE_GLOBAL && !relay_has_glimpsed(relay, 0, event->counter, event->time))
            sim_fault(warp, event->op, first_lane(warp->active), FAULT_RACE,
                      "this block may have exited while this copy still reads its shared memory; end the kernel with a "
                      "barrier of the cluster, after the wait for the copy");
}

void events_check_exit(const Warp *warp)
{
    const SimBlock *block = warp->block;
    const Events *events = block->cluster->events;
    Relay *relay = races_order(block->races)->relay;

    relay_share_all(relay);
    check_copies_sent(warp, relay);
    for (size_t i = events->behind_barrier; i < events->all.count; i++) {
        const Event *event = &events->all.items[i];
        const SimBlock *doer = block->cluster->blocks[event->rank];
        if (event->kind == EVENT_REMOTE && event->target == block->rank &&
            !relay_has_glimpsed(relay, 0, event->counter, event->time) &&
            !relay_knows(relay, 0, true, (uint32_t)doer->number, event->thread, event->time))
            sim_fault(warp, event->op, first_lane(warp->active), FAULT_RACE,
                      "this block may have exited when %s of %s uses its shared memory here; end the kernel with a "
                      "barrier of the cluster",
                      sim_name_thread(block->launch, event->thread).text, sim_name_block(doer).text);
    }
}
