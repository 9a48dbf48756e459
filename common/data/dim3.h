/* The extent of a grid or a block. All zero means unknown. */
#ifndef COMMON_DATA_DIM3_H
#define COMMON_DATA_DIM3_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t x, y, z;
} Dim3;

static inline uint64_t dim3_count(Dim3 extent)
{
    return (uint64_t)extent.x * extent.y * extent.z;
}

static inline bool dim3_equal(Dim3 a, Dim3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

/* Axes count from 0 for x. */
static inline uint32_t dim3_along(Dim3 extent, unsigned axis)
{
    return axis == 0 ? extent.x : axis == 1 ? extent.y : extent.z;
}

#endif
