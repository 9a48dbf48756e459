/* Growable arrays. A zeroed one is empty. Growing moves the items, so keep no pointer across a push. */
#ifndef COMMON_BASE_VEC_H
#define COMMON_BASE_VEC_H

#include "common/base/arena.h"
#include "common/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

#define VEC(Type)               \
    struct {                    \
        Type *items;            \
        size_t count, capacity; \
    }

typedef VEC(const char *) Strings;
typedef VEC(uint64_t) Numbers;

/* Appends the last argument. With a NULL arena the items are on the heap, for VEC_FREE. */
#define VEC_PUSH(arena, vec, ...)                                                                       \
    do {                                                                                                \
        __typeof__(*(vec).items) pushed_ = __VA_ARGS__;                                                 \
        (vec).items = vec_make_room(arena, (vec).items, (vec).count, &(vec).capacity, sizeof(pushed_)); \
        (vec).items[(vec).count++] = pushed_;                                                           \
    } while (0)

#define VEC_FREE(vec) (free((vec).items), (vec).items = NULL, (vec).count = (vec).capacity = 0)

/* `item` points at each element in turn. */
#define VEC_FOR_EACH(item, vec) \
    for (__typeof__(*(vec).items) *item = (vec).items; item && item < (vec).items + (vec).count; item++)

/* Fills the hole with the last item, so the order changes. */
#define VEC_REMOVE(vec, index) ((vec).items[index] = (vec).items[(vec).count - 1], (vec).count--)

bool strings_have(Strings strings, const char *string);

/* Joined by `separator`. */
char *strings_join(Arena *arena, Strings strings, const char *separator);

void *vec_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

#endif
