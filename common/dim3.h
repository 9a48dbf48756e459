/* The extent of a grid or a block. All zero means unknown. */
#ifndef COMMON_DIM3_H
#define COMMON_DIM3_H

#include <stdint.h>

typedef struct {
    uint32_t x, y, z;
} Dim3;

static inline uint64_t dim3_count(Dim3 extent)
{
    return (uint64_t)extent.x * extent.y * extent.z;
}

#endif
