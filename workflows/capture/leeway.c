#include "workflows/capture/leeway.h"

#include "workflows/capture/data.h"

#include <math.h>

typedef struct {
    LeewayKind kind;
    DType type;
    double share; /* of an element, or of the largest that changed, by which another order may round a sum */
} Rung;

static const Rung ladder[] = {{LEEWAY_ROUNDING, DTYPE_F64, 1e-10}, {LEEWAY_ROUNDING, DTYPE_F32, 1e-4},
                              {LEEWAY_ROUNDING, DTYPE_F16, 2e-2},  {LEEWAY_ROUNDING, DTYPE_BF16, 1e-1},
                              {LEEWAY_ORDER, DTYPE_U32, 0},        {LEEWAY_ANY, DTYPE_U8, 0}};

/* Nothing is known of a cubin's atomics, so there only a near miss is laid to them. */
static bool applies(const Rung *rung, const CapturedCode *code, const Region *region)
{
    if (region->bytes % dtype_size(rung->type))
        return false;
    if (rung->kind == LEEWAY_ROUNDING)
        return !code->is_ptx || code->atomics.float_types >> rung->type & 1;
    return code->atomics.give_results || (rung->kind == LEEWAY_ANY && code->atomics.float_types);
}

static double largest_changed(DType type, const Text *before, const Text *after)
{
    double largest = 0;

    for (size_t i = 0; i < after->length / dtype_size(type); i++) {
        uint64_t bits = dtype_load(type, after->data, i);
        double size = bits == dtype_load(type, before->data, i) ? 0 : fabs(dtype_to_value(type, bits).real);
        largest = isfinite(size) ? fmax(largest, size) : largest;
    }
    return largest;
}

/* A list of chunks serves a buffer of any type, and a .npy file of bytes does not. */
static bool take_rung(const Leeways *leeways, size_t index, const Rung *rung, Error *err)
{
    const Region *region = &leeways->launch->regions[index];
    Leeway *leeway = &leeways->regions[index];
    Text before = {0}, after = {0};

    *leeway = (Leeway){rung->kind, .type = rung->type};
    bool ok = rung->kind == LEEWAY_ANY ||
              (data_read_as_chunks(leeways->arena, leeways->data, region->before, region->bytes, &before, err) &&
               data_read_as_chunks(leeways->arena, leeways->data, region->after, region->bytes, &after, err));
    if (ok && rung->kind == LEEWAY_ROUNDING)
        leeway->tolerance = (Tolerance){
            .given = true, .rtol = rung->share, .atol = rung->share * largest_changed(rung->type, &before, &after)};
    text_free(&before);
    text_free(&after);
    return ok;
}

/* NULL at the ladder's top. */
static const Rung *next_rung(const Leeways *leeways, size_t index)
{
    const Leeway *now = &leeways->regions[index];
    bool is_above = now->kind == LEEWAY_NONE;

    for (const Rung *rung = ladder; rung < ladder + COUNT_OF(ladder); rung++) {
        if (is_above && applies(rung, leeways->code, &leeways->launch->regions[index]))
            return rung;
        is_above |= rung->kind == now->kind && rung->type == now->type;
    }
    return NULL;
}

bool leeways_widen(const Leeways *leeways, size_t region, bool *is_wider, Error *err)
{
    const Rung *rung = next_rung(leeways, region);

    *is_wider = rung != NULL;
    return !rung || take_rung(leeways, region, rung, err);
}

static bool leads_to(const SavedLaunch *launch, const Ingredient *ingredient, size_t region)
{
    if (ingredient->variable)
        return region < launch->variables.count && text_equal(launch->variables.items[region], ingredient->variable);
    return records_target(launch, launch->params[ingredient->argument].offset + ingredient->offset,
                          ingredient->bytes) == &launch->regions[region];
}

bool leeways_start(Leeways *leeways, Error *err)
{
    const SavedLaunch *launch = leeways->launch;
    Ingredients targets = addressing_of_float_atomics(leeways->arena, leeways->code->addressing);

    leeways->regions = ARENA_ARRAY(leeways->arena, Leeway, launch->head.region_count);
    for (size_t i = 0; i < launch->head.region_count; i++) {
        const Rung *rung = next_rung(leeways, i);
        bool is_target = false;
        VEC_FOR_EACH (target, targets)
            is_target |= leads_to(launch, target, i);
        if (is_target && rung && rung->kind == LEEWAY_ROUNDING && !take_rung(leeways, i, rung, err))
            return false;
    }
    return true;
}

LeewayKind leeways_widest(const Leeways *leeways)
{
    LeewayKind widest = LEEWAY_NONE;

    for (size_t i = 0; i < leeways->launch->head.region_count; i++)
        widest = MAX(widest, leeways->regions[i].kind);
    return widest;
}
