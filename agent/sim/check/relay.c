/* A thread has what it holds itself and what its block holds. What it has glimpsed includes what it knows. */
#include "agent/sim/check/relay.h"

typedef enum { KNOWN, GLIMPSED, RELEASED, STAGES } Stage;

typedef struct {
    Knowledge *at[STAGES];
} Holding;

/* The lanes of a warp mostly ask for the same unions, one lane after another. */
typedef struct {
    Knowledge *a, *b, *both;
} Union;

enum { RECENT_UNIONS = 8 };

struct Relay {
    Holding block, *threads;
    Mask holders[MAX_WARPS]; /* the lanes that may hold anything */
    uint32_t holding_warps;
    Union recent[RECENT_UNIONS];
    unsigned unions;
};

Relay *relay_new(unsigned warps)
{
    Relay *relay = memory_new(1, sizeof *relay);

    relay->threads = memory_new((size_t)warps * LANES, sizeof(Holding));
    return relay;
}

static void empty(Holding *holding)
{
    for (Stage stage = 0; stage < STAGES; stage++)
        knowledge_replace(&holding->at[stage], NULL);
}

static void remember(Union *slot, Knowledge *a, Knowledge *b)
{
    knowledge_replace(&slot->both, knowledge_union(a, b));
    knowledge_replace(&slot->a, knowledge_hold(a));
    knowledge_replace(&slot->b, knowledge_hold(b));
}

void relay_restart(Relay *relay)
{
    FOR_EACH_LANE (w, relay->holding_warps) {
        FOR_EACH_LANE (l, relay->holders[w])
            empty(&relay->threads[w * LANES + l]);
        relay->holders[w] = 0;
    }
    empty(&relay->block);
    for (unsigned i = 0; relay->unions && i < RECENT_UNIONS; i++)
        remember(&relay->recent[i], NULL, NULL);
    relay->holding_warps = relay->unions = 0;
}

void relay_free(Relay *relay)
{
    relay_restart(relay);
    free(relay->threads);
    free(relay);
}

static Knowledge *find_union(Relay *relay, Knowledge *a, Knowledge *b)
{
    for (const Union *slot = relay->recent; slot < relay->recent + RECENT_UNIONS; slot++)
        if (slot->b == b && (slot->a == a || slot->both == a))
            return slot->both;

    Union *slot = &relay->recent[relay->unions++ % RECENT_UNIONS];
    remember(slot, a, b);
    return slot->both;
}

static void add(Relay *relay, Knowledge **set, Knowledge *more)
{
    if (more && more != *set)
        knowledge_replace(set, knowledge_hold(*set ? find_union(relay, *set, more) : more));
}

static void add_holding(Relay *relay, Holding *holding, const Holding *more)
{
    for (Stage stage = 0; stage < STAGES; stage++)
        add(relay, &holding->at[stage], more->at[stage]);
}

static Holding *holding_to_change(Relay *relay, unsigned thread)
{
    relay->holding_warps |= lane_bit(thread / LANES);
    relay->holders[thread / LANES] |= lane_bit(thread % LANES);
    return &relay->threads[thread];
}

static bool covers(const Knowledge *set, uint32_t block, unsigned doer, Time time)
{
    return set && (time < knowledge_time(set, relay_key(block, ABOUT_BLOCK)) ||
                   time < knowledge_time(set, relay_key(block, ABOUT_WARP + doer / LANES)) ||
                   time < knowledge_time(set, relay_key(block, doer)));
}

bool relay_knows(const Relay *relay, unsigned thread, bool glimpse_will_do, uint32_t block, unsigned doer, Time time)
{
    Stage stage = glimpse_will_do ? GLIMPSED : KNOWN;

    return covers(relay->block.at[stage], block, doer, time) ||
           covers(relay->threads[thread].at[stage], block, doer, time);
}

bool relay_has_glimpsed(const Relay *relay, unsigned thread, uint64_t key, Time time)
{
    return time < knowledge_time(relay->block.at[GLIMPSED], key) ||
           time < knowledge_time(relay->threads[thread].at[GLIMPSED], key);
}

void relay_observe(Relay *relay, unsigned thread, Knowledge *flag, bool acquires)
{
    if (flag)
        add_holding(relay, holding_to_change(relay, thread),
                    &(Holding){{[KNOWN] = acquires ? flag : NULL, [GLIMPSED] = flag}});
}

/* Adds all that a thread has glimpsed, and `own`. */
static void add_all_seen(Relay *relay, Knowledge **set, unsigned thread, Knowledge *own)
{
    Knowledge *seen = knowledge_hold(relay->threads[thread].at[GLIMPSED]);

    add(relay, &seen, relay->block.at[GLIMPSED]);
    add(relay, &seen, own);
    add(relay, set, seen);
    knowledge_drop(seen);
}

void relay_tell(Relay *relay, unsigned thread, Knowledge **flag)
{
    add_all_seen(relay, flag, thread, NULL);
}

bool relay_has_released(const Relay *relay, unsigned thread)
{
    return relay->block.at[RELEASED] || relay->threads[thread].at[RELEASED];
}

void relay_publish(Relay *relay, unsigned thread, Knowledge **flag, Knowledge *own)
{
    if (own)
        add_all_seen(relay, flag, thread, own);
    add(relay, flag, relay->block.at[RELEASED]);
    add(relay, flag, relay->threads[thread].at[RELEASED]);
}

void relay_fence(Relay *relay, unsigned thread, bool acquires, Knowledge *own)
{
    Holding *holding = holding_to_change(relay, thread);

    if (acquires)
        add_all_seen(relay, &holding->at[KNOWN], thread, NULL);
    if (own)
        add_all_seen(relay, &holding->at[RELEASED], thread, own);
}

void relay_share_in_warp(Relay *relay, unsigned warp, Mask lanes)
{
    Holding all = {0};

    if (!(relay->holders[warp] & lanes))
        return;
    FOR_EACH_LANE (l, relay->holders[warp] & lanes)
        add_holding(relay, &all, &relay->threads[warp * LANES + l]);
    FOR_EACH_LANE (l, lanes) {
        Holding *own = holding_to_change(relay, warp * LANES + l);
        for (Stage stage = 0; stage < STAGES; stage++)
            if (own->at[stage] != all.at[stage])
                knowledge_replace(&own->at[stage], knowledge_hold(all.at[stage]));
    }
    empty(&all);
}

void relay_share_with_block(Relay *relay, unsigned warp, Mask lanes)
{
    FOR_EACH_LANE (l, relay->holders[warp] & lanes) {
        add_holding(relay, &relay->block, &relay->threads[warp * LANES + l]);
        empty(&relay->threads[warp * LANES + l]);
    }
    relay->holders[warp] &= ~lanes;
}

void relay_share_all(Relay *relay)
{
    FOR_EACH_LANE (w, relay->holding_warps)
        relay_share_with_block(relay, w, ALL_LANES);
    relay->holding_warps = 0;
}
