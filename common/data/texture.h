/* How a texture object samples its buffer. */
#ifndef COMMON_DATA_TEXTURE_H
#define COMMON_DATA_TEXTURE_H

#include "common/data/dim3.h"

#include <stdbool.h>

/* In the order of CUaddress_mode. */
typedef enum { ADDRESS_WRAP, ADDRESS_CLAMP, ADDRESS_MIRROR, ADDRESS_BORDER, ADDRESS_COUNT } AddressMode;

/* tex1Dfetch works on plain memory alone, and tex1D on an array alone. Where it is open, the kernel's code decides. */
typedef enum { ACCESS_OPEN, ACCESS_BY_INDEX, ACCESS_BY_COORDINATE, ACCESS_COUNT } TextureAccess;

enum { MAX_TEXTURE_RANK = 3, MAX_TEXTURE_CHANNELS = 4 };

/* A texel is `channels` consecutive elements of the buffer, and x runs fastest. */
typedef struct {
    unsigned rank; /* 0 where there is no texture */
    Dim3 dims;     /* 1 beyond the rank */
    unsigned channels, element_bytes;
    bool is_float, is_signed;
    AddressMode address[MAX_TEXTURE_RANK];
    TextureAccess access;
    bool linear;     /* else the nearest texel */
    bool normalized; /* coordinates run from 0 to 1 */
    bool reads_unit; /* 8-bit and 16-bit integers are read as floats from 0, or -1, to 1 */
} Texture;

#endif
