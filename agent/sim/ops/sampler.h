/* The arithmetic of a texture unit: which texels a fetch reads, and how it mixes them. NVIDIA documents only that
 * weights have 8 bits; the rest is as an H100 was seen to do it. */
#ifndef AGENT_SIM_OPS_SAMPLER_H
#define AGENT_SIM_OPS_SAMPLER_H

#include "common/data/texture.h"

#include <stdint.h>

enum { MAX_TAPS = 1 << MAX_TEXTURE_RANK };
#define BORDER_TEXEL UINT64_MAX

/* Bit a of a tap's number says whether it is the upper neighbour along axis a. */
typedef struct {
    unsigned used;             /* bit t: tap t is read, though its weight may round to 0 */
    uint64_t texels[MAX_TAPS]; /* places in the buffer, or BORDER_TEXEL */
    unsigned weights[MAX_TAPS];
} Taps;

/* The coordinates are floats, and 0 beyond the rank; or one integer for a texture that is fetched by index. */
Taps sampler_locate(const Texture *texture, const uint32_t coordinates[MAX_TEXTURE_RANK]);

/* One channel of the result, from that channel's bits in each tap; those are 0 for the border and for an unused one. */
uint32_t sampler_mix(const Texture *texture, const Taps *taps, const uint32_t elements[MAX_TAPS]);

#endif
