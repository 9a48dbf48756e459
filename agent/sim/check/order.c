/* Clocks are never cleared: time only grows, so a barrier of the whole block makes all their entries obsolete.
 * Where this file approximates, it errs towards more ordering, which can hide a race but never invent one. */
#include "agent/sim/check/order.h"

/* Keys of named barriers, apart from those of addresses. */
#define BARRIER_KEY(name) (UINT64_MAX - (name))

void order_init(SimOrder *order, unsigned warps)
{
    *order = (SimOrder){.now = 1, .floor = 1, .threads = warps * LANES};
    order->thread = memory_new(order->threads, sizeof(ThreadOrder));
    order->proxy_clock = memory_new(order->threads, sizeof(Time));
    order->relay = relay_new(warps);
}

void order_release(SimOrder *order)
{
    free(order->thread);
    free(order->clocks);
    free(order->proxy_clock);
    relay_free(order->relay);
}

void order_restart(SimOrder *order, uint32_t block)
{
    relay_restart(order->relay);
    order_whole_block(order);
    order->block = block;
    order->started = order->proxy_floor = order->now;
}

static Time *clock_of(SimOrder *order, unsigned owner)
{
    if (!order->clocks)
        order->clocks = memory_new((size_t)(order->threads + SYNC_OBJECTS + 1) * order->threads, sizeof(Time));
    return order->clocks + (size_t)owner * order->threads;
}

static Time *object_clock(SimOrder *order, unsigned object)
{
    return clock_of(order, order->threads + object);
}

static void join(Time *to, const Time *from, unsigned threads)
{
    for (size_t warp = 0; warp < threads; warp += LANES)
        ACROSS_LANES (l)
            to[warp + l] = MAX(to[warp + l], from[warp + l]);
}

Mask order_concurrent(const SimOrder *order, Time time, unsigned warp, Mask lanes, unsigned thread)
{
    if (time < order->floor || (warp == thread / LANES && time < order->warp_floors[warp]))
        return 0;
    if (warp == thread / LANES)
        lanes &= ~lane_bit(thread % LANES);
    if (order->thread[thread].learned <= time)
        return lanes;

    const Time *bounds = order->clocks + (size_t)thread * order->threads + (size_t)warp * LANES;
    Mask concurrent = 0;
    FOR_EACH_LANE (l, lanes)
        concurrent |= time >= bounds[l] ? lane_bit(l) : 0;
    return concurrent;
}

void order_whole_block(SimOrder *order)
{
    order->floor = ++order->now;
    for (unsigned t = 0; order->objects && t < order->threads; t++)
        order->thread[t].seen = 0;
    order->objects = 0;
    relay_share_all(order->relay);
}

/* Past the table's size, keys share objects. Gives SYNC_OBJECTS for a key that has none and is not to get one. */
static unsigned find_object(SimOrder *order, uint64_t key, bool create)
{
    for (unsigned i = 0; i < order->objects; i++)
        if (order->keys[i] == key)
            return i;
    if (order->objects == SYNC_OBJECTS)
        return (key * 0x9e3779b97f4a7c15U >> 32) % SYNC_OBJECTS;
    if (!create)
        return SYNC_OBJECTS;
    order->keys[order->objects] = key;
    return order->objects++;
}

/* Adds to a clock what a thread knows, and its own doings before `until`. */
static void teach(SimOrder *order, Time *clock, unsigned thread, Time until)
{
    const ThreadOrder *state = &order->thread[thread];
    unsigned first = thread / LANES * LANES;
    Time warp_floor = order->warp_floors[thread / LANES];

    if (state->learned_afar > order->floor)
        join(clock, clock_of(order, thread), order->threads);
    else if (state->learned > order->floor)
        join(clock + first, clock_of(order, thread) + first, LANES);
    for (unsigned t = first; warp_floor > order->floor && t < first + LANES; t++)
        clock[t] = MAX(clock[t], warp_floor);
    clock[thread] = MAX(clock[thread], until);
}

static void learn(SimOrder *order, unsigned thread, const Time *clock)
{
    join(clock_of(order, thread), clock, order->threads);
    order->thread[thread].learned = order->thread[thread].learned_afar = order->now;
}

void order_barrier(SimOrder *order, unsigned name, const Mask *lanes, uint32_t warps, bool waits)
{
    Time *clock = object_clock(order, find_object(order, BARRIER_KEY(name), true)), until = ++order->now;

    FOR_EACH_LANE (w, warps) {
        FOR_EACH_LANE (l, lanes[w])
            teach(order, clock, w * LANES + l, until);
        order->warp_floors[w] = until;
        relay_share_with_block(order->relay, w, lanes[w]);
    }
    FOR_EACH_LANE (w, waits ? warps : 0)
        FOR_EACH_LANE (l, lanes[w])
            learn(order, w * LANES + l, clock);
}

static void share_clocks(SimOrder *order, unsigned first, Mask lanes, bool afar)
{
    Time *clock = object_clock(order, SYNC_OBJECTS);

    memset(afar ? clock : clock + first, 0, (afar ? order->threads : LANES) * sizeof(Time));
    FOR_EACH_LANE (l, lanes)
        teach(order, clock, first + l, order->now);
    FOR_EACH_LANE (l, lanes) {
        if (afar)
            learn(order, first + l, clock);
        else
            join(clock_of(order, first + l) + first, clock + first, LANES);
        order->thread[first + l].learned = order->now;
    }
}

void order_warp(SimOrder *order, unsigned warp, Mask lanes, bool whole)
{
    ThreadOrder *threads = &order->thread[(size_t)warp * LANES];
    bool afar = false, fenced = false;
    uint64_t seen = 0;

    order->now++;
    FOR_EACH_LANE (l, lanes) {
        afar |= threads[l].learned_afar > order->floor;
        fenced |= threads[l].fenced > order->floor;
        seen |= threads[l].seen;
    }
    relay_share_in_warp(order->relay, warp, lanes);
    if (afar || !whole)
        share_clocks(order, warp * LANES, lanes, afar);
    if (whole)
        order->warp_floors[warp] = order->now;
    /* It is common for all lanes to fence, and for one of them to raise or poll the flag. */
    FOR_EACH_LANE (l, fenced || seen ? lanes : 0) {
        threads[l].fenced = fenced ? order->now : threads[l].fenced;
        threads[l].seen = seen;
    }
}

void order_exchange(SimOrder *order, unsigned warp, Mask lanes)
{
    Row taken;

    order->now++;
    row_from_mask(&taken, lanes);
    ACROSS_LANES (l)
        order->met[warp].lane[l] = blend(taken.lane[l], (uint32_t)order->now, order->met[warp].lane[l]);
    relay_share_in_warp(order->relay, warp, lanes);
}

static void add_fact(const SimOrder *order, Knowledge **facts, unsigned about, Time time)
{
    Knowledge *fact = knowledge_fact(relay_key(order->block, about), time);

    knowledge_replace(facts, knowledge_union(*facts, fact));
    knowledge_drop(fact);
}

/* What a vector clock says of one lane is passed on as if it were said of the whole warp. */
Knowledge *order_facts(SimOrder *order, unsigned warp, Mask lanes)
{
    Knowledge *facts = NULL;
    Time bounds[MAX_WARPS] = {0};

    order->now++;
    bounds[warp] = lanes == ALL_LANES ? order->now : order->warp_floors[warp];
    FOR_EACH_LANE (l, lanes) {
        unsigned thread = warp * LANES + l;
        for (unsigned t = 0; order->thread[thread].learned > order->floor && t < order->threads; t++)
            if (t != thread)
                bounds[t / LANES] = MAX(bounds[t / LANES], clock_of(order, thread)[t]);
        if (lanes != ALL_LANES)
            add_fact(order, &facts, thread, order->now);
    }
    for (unsigned w = 0; w < order->threads / LANES; w++)
        if (bounds[w] > order->floor)
            add_fact(order, &facts, ABOUT_WARP + w, bounds[w]);
    if (order->floor > order->started)
        add_fact(order, &facts, ABOUT_BLOCK, order->floor);
    return facts;
}

void order_fence(SimOrder *order, unsigned warp, Mask lanes, const MemoryUse *fence)
{
    order->now++;
    FOR_EACH_LANE (l, lanes) {
        ThreadOrder *state = &order->thread[warp * LANES + l];
        state->fenced = fence->releases ? order->now : state->fenced;
        for (; fence->acquires && state->seen; state->seen &= state->seen - 1)
            learn(order, warp * LANES + l, object_clock(order, (unsigned)__builtin_ctzll(state->seen)));
    }
    if (fence->within_block)
        return;

    Knowledge *facts = fence->releases ? order_facts(order, warp, lanes) : NULL;
    FOR_EACH_LANE (l, lanes)
        relay_fence(order->relay, warp * LANES + l, fence->acquires, facts);
    knowledge_drop(facts);
}

void order_fence_proxy(SimOrder *order, unsigned warp, Mask lanes)
{
    order->now++;
    FOR_EACH_LANE (l, lanes) {
        order->proxy_floor = order->floor;
        teach(order, order->proxy_clock, warp * LANES + l, order->now);
    }
}

bool order_is_proxy_fenced(const SimOrder *order, Time time, unsigned warp, Mask lanes)
{
    FOR_EACH_LANE (l, lanes)
        if (time < order->proxy_clock[warp * LANES + l])
            return true;
    return time < order->proxy_floor;
}

void order_publish(SimOrder *order, unsigned thread, uint64_t key, bool releases, bool for_block)
{
    if (!releases && !order_is_fenced(order, thread))
        return;
    teach(order, object_clock(order, find_object(order, key, true)), thread,
          releases ? ++order->now : order->thread[thread].fenced);
    if (for_block)
        relay_share_with_block(order->relay, thread / LANES, lane_bit(thread % LANES));
}

void order_observe(SimOrder *order, unsigned thread, uint64_t key, bool acquires)
{
    unsigned object = find_object(order, key, false);

    if (object == SYNC_OBJECTS)
        return;
    if (acquires)
        learn(order, thread, object_clock(order, object));
    else
        order->thread[thread].seen |= (uint64_t)1 << object;
}
