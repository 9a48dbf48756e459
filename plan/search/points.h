/* Points of a search, and sets of them. A point is an array with one level, the number of a value, for each axis. */
#ifndef PLAN_SEARCH_POINTS_H
#define PLAN_SEARCH_POINTS_H

#include "common/base/hash.h"
#include "common/base/vec.h"

typedef uint16_t Level;

enum { MAX_SEARCH_AXES = 160, MAX_LEVELS = UINT16_MAX, ANY_LEVEL = UINT16_MAX };

/* Keeps its points in the order of their arrival. Starts zeroed, but for `width`. */
typedef struct {
    size_t width, count;
    Level *levels;
    uint32_t *slots; /* a hash table of positions plus one */
    size_t slot_count;
} PointSet;

void points_clear(PointSet *set);

/* Gives false if it was there already. Adding moves the points. */
bool points_add(PointSet *set, const Level *point);

/* Its position, or the set's count. */
size_t points_find(const PointSet *set, const Level *point);

static inline bool points_have(const PointSet *set, const Level *point)
{
    return points_find(set, point) < set->count;
}

static inline const Level *points_at(const PointSet *set, size_t position)
{
    return set->levels + position * set->width;
}

/* A seeded sequence, the same on every host. */
typedef struct {
    uint64_t state;
} Random;

static inline size_t random_below(Random *random, size_t limit)
{
    return limit ? hash_mix(random->state += HASH_STEP) % limit : 0;
}

#endif
