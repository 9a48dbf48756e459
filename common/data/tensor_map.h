/* A tensor map: how Hopper's copy engine moves a box of a tensor to or from shared memory. A tiled map's box has a side
 * along each axis. That of an im2col map has some channels, along the first axis, of each of a run of pixels. The run
 * goes through the axes between, and then on to the next image, along the last. */
#ifndef COMMON_DATA_TENSOR_MAP_H
#define COMMON_DATA_TENSOR_MAP_H

#include "common/base/record.h"
#include "common/data/dtype.h"

enum { MAX_TENSOR_RANK = 5, TENSOR_MAP_BYTES = 128, TENSOR_MAP_WORDS = TENSOR_MAP_BYTES / 8 };

typedef struct {
    uint64_t size;   /* in elements */
    uint64_t stride; /* in bytes; that of the first axis is the element's size */
    unsigned box;
    unsigned step;        /* a copy takes every so many elements of the box */
    int32_t lower, upper; /* im2col: the pixels go from `lower` to below size + `upper` */
} TensorAxis;

typedef struct {
    unsigned rank;                    /* 0 where there is no tensor map */
    TensorAxis axes[MAX_TENSOR_RANK]; /* the innermost first */
    unsigned pixels;                  /* in the box of an im2col map; 0 for a tiled one */
    DType type;
    unsigned interleave, swizzle, l2_promotion; /* in bytes; 0 for none */
    bool fills_nan;                             /* outside the tensor; else zeros */
    bool is_tf32, flushes;                      /* for f32 */
} TensorMap;

extern const Record tensor_map_record;

/* The rules of cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col, so that a machine with no GPU refuses the same maps.
 */
bool tensor_map_check(const TensorMap *map, Error *err);

/* In an interleaved layout, an element along the first axis is a whole group of channels. */
unsigned tensor_map_element_bytes(const TensorMap *map);

/* How many bits an im2col map has for each `lower` and `upper`. */
unsigned tensor_map_corner_bits(const TensorMap *map);

/* From the first element to the end of the last, for a map that has passed the check. */
Integer tensor_map_span_bytes(const TensorMap *map);

/* CUDA's number for a size that is 0, `least` or a power of two above it: 0, 1, 2... */
unsigned tensor_map_code(unsigned bytes, unsigned least);

#endif
