/* A loaded module and its address space.
 *
 * Every buffer and variable is a region of its own, in the middle of 2^40 otherwise empty addresses, so an address
 * names its region by its top bits and no overrun lands in a neighbour. Shared arrays lie likewise, 2^20 apart. */
#ifndef AGENT_SIM_MODULE_H
#define AGENT_SIM_MODULE_H

#include "agent/sim/program.h"

typedef struct {
    const char *name;
    PtxSpace space;
    uint8_t *bytes;
    uint64_t size;
    bool owned;   /* the bytes are the simulator's to free */
    SimFill fill; /* NULL unless the bytes are filled on first touch */
    void *fill_context;
    bool *filled_pages;
    SimLayout layout;
    uint8_t *undefined;         /* bit for bit; NULL where the layout allows none */
    _Atomic bool has_undefined; /* until then, `undefined` is left untouched */
} Region;

typedef struct {
    Texture texture;
    uint64_t address;
} SimTexture;

enum { REGION_NULL, REGION_SHARED, REGION_LOCAL, REGION_CODE, REGION_PARAMS, REGION_GRID_SYNC, FIXED_REGIONS };
enum { REGION_SHIFT = 40, SHARED_SHIFT = 20, MAX_SHARED_ARRAYS = 4000, FUNCTION_SPACING = 16 };

INLINE uint64_t region_address(uint64_t region)
{
    return (2 * region + 1) << (REGION_SHIFT - 1);
}

INLINE uint32_t shared_array_address(uint32_t array)
{
    return (2 * array + 3) << (SHARED_SHIFT - 1);
}

/* The inverse, for any address near the array; a large number for those near zero. */
INLINE uint32_t shared_array_at(uint32_t address)
{
    return (address >> SHARED_SHIFT) - 1;
}

INLINE uint64_t function_address(const PtxFunction *function)
{
    return region_address(REGION_CODE) + (uint64_t)function->id * FUNCTION_SPACING;
}

typedef struct Trail Trail;

struct Sim {
    Arena *arena;
    SimOptions options;
    bool use_avx2;
    const PtxModule *module;
    VEC(Region) regions;
    VEC(SimTexture) textures;   /* a texture object is 1 + its place here */
    uint32_t end_of_constants;  /* the regions of constant variables come first after the fixed ones */
    uint32_t *variable_regions; /* by variable id; REGION_NULL for those that are not global or constant */
    Program **programs;         /* by function id, decoded at the first launch */
    bool *contracted;           /* by function id: ptxas may fuse a multiply into one of its adds */
    Trail *trail;               /* of the last launch, if the next is early */
    Text printed;
};

/* Fills the page of a lazy region that holds byte `offset`. */
void sim_fill_page(const Region *region, uint64_t offset);

#endif
