/* Loading a module, and the buffers and variables that make up its global memory. */
#include "agent/sim/module.h"

#include "agent/sim/trail.h"
#include "compiler/ptx/fusion.h"

#include <sys/mman.h>

#define MAX_REGION_BYTES ((uint64_t)1 << (REGION_SHIFT - 1))
#define MAX_VARIABLE_BYTES ((uint64_t)1 << 32)

static uint32_t add_region(Sim *sim, Region region)
{
    region.name = arena_strdup(sim->arena, region.name);
    VEC_PUSH(sim->arena, sim->regions, region);
    return (uint32_t)sim->regions.count - 1;
}

/* Zeros that cost nothing until they are touched. */
static uint8_t *reserve(uint64_t size)
{
    void *bytes = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static bool place_variable(Sim *sim, const PtxVariable *variable, Error *err)
{
    Region region = {.name = variable->name, .space = variable->space, .size = variable->size, .owned = true};
    region.bytes = variable->size <= MAX_VARIABLE_BYTES ? reserve(variable->size) : NULL;
    if (!region.bytes)
        return error_at(err, sim->module->path, variable->line, "%s is too large to simulate", variable->name);
    if (variable->bytes)
        memcpy(region.bytes, variable->bytes, MIN(variable->initialised, variable->size));
    sim->variable_regions[variable->id] = add_region(sim, region);
    sim_set_layout(sim, region.bytes, &(SimLayout){.is_compared = false});
    return true;
}

static bool place_constant(Sim *sim, const PtxVariable *variable, Error *err)
{
    bool placed = variable->space != SPACE_CONST || place_variable(sim, variable, err);

    sim->end_of_constants = (uint32_t)sim->regions.count;
    return placed;
}

static bool place_global(Sim *sim, const PtxVariable *variable, Error *err)
{
    return variable->space != SPACE_GLOBAL || place_variable(sim, variable, err);
}

static bool relocate_variable(Sim *sim, const PtxVariable *variable, Error *err)
{
    const Region *region = &sim->regions.items[sim->variable_regions[variable->id]];

    VEC_FOR_EACH (relocation, variable->relocations) {
        const PtxOperand *target = &relocation->target;
        uint64_t address;
        if (target->kind == OPERAND_FUNCTION)
            address = function_address(target->function);
        else if (target->kind == OPERAND_VARIABLE && sim->variable_regions[target->variable->id])
            address = region_address(sim->variable_regions[target->variable->id]) + (uint64_t)target->offset;
        else
            return error_at(err, sim->module->path, variable->line,
                            "%s is initialised with an address that is neither global nor constant", variable->name);
        address >>= relocation->shift;
        if (relocation->size <= sizeof address && relocation->at + relocation->size <= region->size)
            memcpy(region->bytes + relocation->at, &address, relocation->size);
    }
    return true;
}

static bool visit_variables(Sim *sim, bool (*visit)(Sim *, const PtxVariable *, Error *), Error *err)
{
    VEC_FOR_EACH (variable, sim->module->variables)
        if (!visit(sim, *variable, err))
            return false;
    VEC_FOR_EACH (function, sim->module->functions)
        VEC_FOR_EACH (variable, (*function)->variables)
            if (!visit(sim, *variable, err))
                return false;
    return true;
}

static bool host_has_avx2(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

/* Rewrites each function with the best guess at what ptxas fuses. */
static void contract(Sim *sim)
{
    sim->contracted = ARENA_ARRAY(sim->arena, bool, sim->module->functions.count);
    for (size_t id = 0; sim->options.contract && id < sim->module->functions.count; id++) {
        Arena *scratch = arena_new();
        PtxFunction *function = sim->module->functions.items[id];
        const FusionChoice *choices = fusion_find(scratch, function);

        for (size_t i = 0; choices && i < function->instrs.count; i++)
            sim->contracted[id] |= choices[i].fused || choices[i].cannot_tell;
        if (sim->contracted[id])
            fusion_write_out(sim->arena, function, choices, false);
        arena_free(scratch);
    }
}

Sim *sim_new(const char *path, const char *ptx, const SimOptions *options, Error *err)
{
    Arena *arena = arena_new();
    Sim *sim = ARENA_NEW(arena, Sim);

    sim->arena = arena;
    sim->options = *options;
    sim->options.source = options->source ? arena_strdup(arena, options->source) : NULL;
    sim->use_avx2 = !options->portable && host_has_avx2();
    sim->module = ptx_parse(arena, arena_strdup(arena, path), ptx, err);
    if (sim->module) {
        contract(sim);
        sim->variable_regions = ARENA_ARRAY(arena, uint32_t, sim->module->variable_count);
        sim->programs = ARENA_ARRAY(arena, Program *, sim->module->functions.count);
        for (unsigned i = 0; i < FIXED_REGIONS; i++)
            add_region(sim, (Region){.name = ""});
        if (visit_variables(sim, place_constant, err) && visit_variables(sim, place_global, err) &&
            visit_variables(sim, relocate_variable, err))
            return sim;
    }
    sim_free(sim);
    return NULL;
}

void sim_free(Sim *sim)
{
    if (!sim)
        return;
    for (size_t i = 0; sim->module && i < sim->module->functions.count; i++)
        program_free(sim->programs[i]);
    VEC_FOR_EACH (region, sim->regions) {
        if (region->owned)
            munmap(region->bytes, region->size + 1);
        if (region->undefined)
            munmap(region->undefined, region->size + 1);
        free(region->filled_pages);
    }
    trail_free(sim->trail);
    text_free(&sim->printed);
    arena_free(sim->arena);
}

uint64_t sim_map(Sim *sim, const char *name, void *bytes, size_t size)
{
    return region_address(add_region(sim, (Region){.name = name, .space = SPACE_GLOBAL, .bytes = bytes, .size = size}));
}

static void set_layout(Sim *sim, Region *region, const SimLayout *layout)
{
    region->layout = *layout;
    if (layout->padding)
        region->layout.padding = arena_copy(sim->arena, layout->padding, layout->struct_bytes * sizeof(bool));
    if (!region->undefined && (layout->padding || !layout->is_compared))
        region->undefined = reserve(region->size);
}

void sim_set_layout(Sim *sim, const void *bytes, const SimLayout *layout)
{
    VEC_FOR_EACH (region, sim->regions)
        if (region->bytes == bytes && region->space == SPACE_GLOBAL)
            set_layout(sim, region, layout);
}

uint64_t sim_map_lazy(Sim *sim, const char *name, uint64_t size, SimFill fill, void *context)
{
    Region region = {.name = name, .space = SPACE_GLOBAL, .size = size, .owned = true};

    region.bytes = size < MAX_REGION_BYTES ? reserve(size) : NULL;
    if (!region.bytes)
        return 0;
    region.fill = fill;
    region.fill_context = context;
    region.filled_pages = memory_new(size / SIM_FILL_BYTES + 1, sizeof(bool));
    return region_address(add_region(sim, region));
}

uint64_t sim_texture(Sim *sim, uint64_t address, const Texture *texture)
{
    VEC_PUSH(sim->arena, sim->textures, (SimTexture){*texture, address});
    return sim->textures.count;
}

void sim_fill_page(const Region *region, uint64_t offset)
{
    offset -= offset % SIM_FILL_BYTES;
    region->filled_pages[offset / SIM_FILL_BYTES] = true;
    region->fill(region->fill_context, offset, MIN(region->size - offset, SIM_FILL_BYTES), region->bytes + offset);
}

static const Region *find_variable(const Sim *sim, const char *symbol)
{
    const PtxVariable *variable = ptx_find_variable(sim->module, symbol);

    return variable && sim->variable_regions[variable->id] ? &sim->regions.items[sim->variable_regions[variable->id]]
                                                           : NULL;
}

void *sim_variable(Sim *sim, const char *symbol, size_t *size)
{
    const Region *region = find_variable(sim, symbol);

    if (!region)
        return NULL;
    *size = region->size;
    return region->bytes;
}
