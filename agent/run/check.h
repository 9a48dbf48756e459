/* Decides whether an output is right, and says how it is wrong. A device's scan can only spare this work. */
#ifndef AGENT_RUN_CHECK_H
#define AGENT_RUN_CHECK_H

#include "common/data/variant.h"

/* Starts zeroed. */
typedef struct {
    uint64_t differing, first_index, first_got, first_want;
    double rtol_needed, atol_needed; /* each with the other as given; infinite if none would do */
    double largest_wanted;
} Mismatch;

/* Compares `count` elements, the first of which is at index `first` of the buffer. */
void check_elements(const Arg *arg, uint64_t first, size_t count, const void *got, const void *want,
                    Mismatch *mismatch);

/* "out[3] is 1.5, wanted 2; 7 of 64 elements differ", and for a near miss the tolerance that would pass. */
void check_describe(const Arg *arg, const Mismatch *mismatch, Text *text);
bool check_is_near_miss(const Mismatch *mismatch);

/* A checksum whose terms can be added in any order, so that a GPU gets the same. A unit is 1, 4 or 8 bytes. */
unsigned digest_unit(DType type);
uint64_t digest_units(const void *bytes, uint64_t size, unsigned unit);
uint64_t count_unlike_units(const void *got, const void *want, uint64_t size, unsigned unit);

#endif
