/* A Patricia tree. A union returns every subtree that it can as it is, so it costs only where its two sets differ. */
#include "agent/sim/check/knowledge.h"

#include "common/base/memory.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

struct Knowledge {
    uint64_t key; /* in a fork, the bits above `bit` that all its keys have */
    uint64_t bit; /* the highest in which its keys differ; 0 in a fact */
    Knowledge *sides[2];
    Time time;
    atomic_uint holders;
};

Knowledge *knowledge_fact(uint64_t key, Time time)
{
    Knowledge *fact = memory_new(1, sizeof *fact);

    fact->key = key;
    fact->time = time;
    atomic_init(&fact->holders, 1);
    return fact;
}

Knowledge *knowledge_hold(Knowledge *set)
{
    if (set)
        set->holders++;
    return set;
}

void knowledge_drop(Knowledge *set)
{
    if (!set || --set->holders)
        return;
    knowledge_drop(set->sides[0]);
    knowledge_drop(set->sides[1]);
    free(set);
}

void knowledge_replace(Knowledge **set, Knowledge *taken)
{
    knowledge_drop(*set);
    *set = taken;
}

static uint64_t above(uint64_t key, uint64_t bit)
{
    return key & ~(2 * bit - 1);
}

static Knowledge *fork_take(uint64_t key, uint64_t bit, Knowledge *const sides[2])
{
    Knowledge *fork = knowledge_fact(above(key, bit), 0);

    fork->bit = bit;
    fork->sides[0] = sides[0];
    fork->sides[1] = sides[1];
    return fork;
}

/* The part of a set that lies on one side of a fork at `bit`, which is not below the set's own. */
static Knowledge *side_of(Knowledge *set, uint64_t bit, bool side)
{
    if (set->bit == bit)
        return set->sides[side];
    return ((set->key & bit) != 0) == side ? set : NULL;
}

static bool is_fork_of(const Knowledge *set, Knowledge *const sides[2])
{
    return set->sides[0] == sides[0] && set->sides[1] == sides[1];
}

Knowledge *knowledge_union(Knowledge *a, Knowledge *b)
{
    if (!a || !b || a == b)
        return knowledge_hold(a ? a : b);

    uint64_t differs = a->key ^ b->key;
    uint64_t bit = MAX(MAX(a->bit, b->bit), differs ? (uint64_t)1 << (63 - __builtin_clzll(differs)) : 0);
    if (!bit)
        return knowledge_hold(a->time > b->time ? a : b);

    Knowledge *sides[2];
    for (unsigned side = 0; side < 2; side++)
        sides[side] = knowledge_union(side_of(a, bit, side), side_of(b, bit, side));

    Knowledge *same = is_fork_of(b, sides) ? b : is_fork_of(a, sides) ? a : NULL;
    if (!same)
        return fork_take(a->key, bit, sides);
    knowledge_hold(same);
    knowledge_drop(sides[0]);
    knowledge_drop(sides[1]);
    return same;
}

Time knowledge_time(const Knowledge *set, uint64_t key)
{
    while (set && set->bit)
        set = set->sides[(key & set->bit) != 0];
    return set && set->key == key ? set->time : 0;
}
