#include "plan/search/points.h"

#include <string.h>

enum { FIRST_SLOTS = 64 };

void points_clear(PointSet *set)
{
    free(set->levels);
    free(set->slots);
    *set = (PointSet){.width = set->width};
}

static uint32_t *slot_of(const PointSet *set, const Level *point)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < set->width; i++)
        hash = (hash + point[i] + 1) * HASH_STEP;
    for (hash = hash_mix(hash);; hash++) {
        uint32_t *slot = &set->slots[hash & (set->slot_count - 1)];
        if (!*slot || memcmp(points_at(set, *slot - 1), point, set->width * sizeof *point) == 0)
            return slot;
    }
}

static void grow(PointSet *set)
{
    set->slot_count = MAX(2 * set->slot_count, FIRST_SLOTS);
    set->levels = memory_resize(set->levels, set->slot_count / 2 * MAX(set->width, 1), sizeof(Level));
    free(set->slots);
    set->slots = memory_new(set->slot_count, sizeof *set->slots);
    for (size_t i = 0; i < set->count; i++)
        *slot_of(set, points_at(set, i)) = (uint32_t)i + 1;
}

bool points_add(PointSet *set, const Level *point)
{
    if (set->count == set->slot_count / 2)
        grow(set);
    uint32_t *slot = slot_of(set, point);
    if (*slot)
        return false;
    memcpy(set->levels + set->count * set->width, point, set->width * sizeof *point);
    *slot = (uint32_t)++set->count;
    return true;
}

size_t points_find(const PointSet *set, const Level *point)
{
    uint32_t slot = set->count ? *slot_of(set, point) : 0;

    return slot ? slot - 1 : set->count;
}
