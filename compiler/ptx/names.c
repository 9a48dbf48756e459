/* Open addressing with linear probing, at most half full. */
#include "compiler/ptx/names.h"

#include <stdint.h>
#include <string.h>

typedef struct NameSlot {
    const char *name;
    void *value;
    uint32_t hash;
} NameSlot;

static uint32_t hash_name(const char *name)
{
    uint32_t hash = 2166136261U;

    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    return hash ^ hash >> 15;
}

static NameSlot *find_slot(const Names *names, const char *name, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        NameSlot *slot = &names->slots[i & (names->capacity - 1)];

        if (!slot->name || (slot->hash == hash && strcmp(slot->name, name) == 0))
            return slot;
    }
}

void *names_get(const Names *names, const char *name)
{
    return names->count ? find_slot(names, name, hash_name(name))->value : NULL;
}

static void grow(Arena *arena, Names *names)
{
    Names old = *names;

    names->capacity = old.capacity ? 4 * old.capacity : 8;
    names->slots = ARENA_ARRAY(arena, NameSlot, names->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].name)
            *find_slot(names, old.slots[i].name, old.slots[i].hash) = old.slots[i];
}

void names_put(Arena *arena, Names *names, const char *name, void *value)
{
    if (2 * names->count >= names->capacity)
        grow(arena, names);
    uint32_t hash = hash_name(name);
    NameSlot *slot = find_slot(names, name, hash);

    names->count += !slot->name;
    *slot = (NameSlot){name, value, hash};
}
