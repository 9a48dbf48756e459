/* tex on a texture object of one to three dimensions. No texture has mipmaps, so a level or a gradient changes nothing.
 */
#include "agent/sim/access.h"
#include "agent/sim/check/taint.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/sampler.h"
#include "agent/sim/stop.h"

#include <inttypes.h>

enum { FIRST_COORDINATE = 2 /* the inputs before it hold the texture object */ };

static const char *kind_of_result(bool is_float)
{
    return is_float ? "floats" : "integers";
}

/* A GPU makes no such checks, and gives meaningless values. */
static const SimTexture *find_texture(const Warp *warp, const Op *op, unsigned lane)
{
    const Sim *sim = warp->block->launch->sim;
    uint64_t handle = wide_input(warp, op, 0, lane);
    unsigned rank = op->in_count - FIRST_COORDINATE;

    if (handle - 1 >= sim->textures.count)
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS,
                  "0x%" PRIx64 " is no texture object; give that argument 'texture: {dims: [...]}'", handle);

    const SimTexture *found = &sim->textures.items[handle - 1];
    const Texture *texture = &found->texture;
    const char *name = sim->regions.items[found->address >> REGION_SHIFT].name;
    bool by_index = op->form->types[1] == TYPE_S32, wants_float = op->form->types[0] == TYPE_F32;
    if (rank != texture->rank)
        sim_stop(warp, op, STATUS_LAUNCH_ERROR, "a %u-D fetch from the %u-D texture '%s'; correct its dims", rank,
                 texture->rank, name);
    if (by_index != (texture->access == ACCESS_BY_INDEX))
        sim_stop(warp, op, STATUS_LAUNCH_ERROR, "%s cannot read the texture '%s'; give it 'fetch: %s'",
                 by_index ? "tex1Dfetch" : "tex1D", name, by_index ? "true" : "false");
    if (wants_float != (texture->is_float || texture->reads_unit))
        sim_stop(warp, op, STATUS_LAUNCH_ERROR,
                 "a fetch of %s from the texture '%s', which gives %s; correct its type or its 'read'",
                 kind_of_result(wants_float), name, kind_of_result(!wants_float));
    return found;
}

static void fetch_lane(Warp *warp, const Op *op, unsigned lane, const SimTexture *found, const Taps *taps)
{
    const Texture *texture = &found->texture;
    unsigned size = texture->channels * texture->element_bytes;
    uint32_t elements[MAX_TEXTURE_CHANNELS][MAX_TAPS] = {{0}};

    for (unsigned t = 0; t < MAX_TAPS; t++) {
        if (!(taps->used >> t & 1) || taps->texels[t] == BORDER_TEXEL)
            continue;
        const uint8_t *texel = access_bytes(warp, op, lane, found->address + taps->texels[t] * size, size);
        for (size_t c = 0; c < texture->channels; c++)
            elements[c][t] = access_read_word(texel + c * texture->element_bytes, texture->element_bytes);
    }
    for (unsigned c = 0; c < MAX_TEXTURE_CHANNELS; c++)
        row_at(warp, op->out[c])->lane[lane] = c < texture->channels ? sampler_mix(texture, taps, elements[c]) : 0;
}

/* The time model sees a load of each lane's first texel, from the first lane's texture. */
static void note_texel(Warp *warp, unsigned lane, const SimTexture *found, uint64_t texel, Access *access)
{
    if (!access->size) {
        access->size = found->texture.channels * found->texture.element_bytes;
        access_find_window(warp, SPACE_GLOBAL, found->address, false, &access->window);
    }
    if (texel == BORDER_TEXEL || (texel + 1) * access->size > access->window.size)
        return;
    access->lanes |= lane_bit(lane);
    access->some_lanes.lane[lane] = word_of_bool(true);
    access->positions.lane[lane] = (uint32_t)texel * access->size;
}

static void fetch(Warp *warp, const Op *op)
{
    Access access = {.enabled = &access.some_lanes, .stride = 4};

    FOR_EACH_LANE (l, warp->active) {
        const SimTexture *found = find_texture(warp, op, l);
        uint32_t coordinates[MAX_TEXTURE_RANK] = {0};
        for (unsigned i = FIRST_COORDINATE; i < op->in_count; i++)
            coordinates[i - FIRST_COORDINATE] = row_at(warp, op->in[i])->lane[l];
        Taps taps = sampler_locate(&found->texture, coordinates);
        fetch_lane(warp, op, l, found, &taps);
        note_texel(warp, l, found, taps.texels[0], &access);
    }
    for (unsigned c = 0; warp->tainted && c < op->out_count; c++)
        taint_assign(warp, op->out[c], warp->active, NULL);
    if (warp->block->launch->watcher && access.lanes)
        access_observe(warp, op, &access, false);
}

void texture_decode(Decoder *d)
{
    PtxModifier shape = decode_choice(d, MOD_1D, MOD_2D, MOD_3D),
                level = decode_choice(d, MOD_BASE, MOD_LEVEL, MOD_GRAD);
    PtxType type = d->form->types[0], coordinate_type = d->form->types[1];
    const PtxOperand *place = decode_operand(d, 1);
    unsigned rank = shape - MOD_1D + 1, result_count, coordinate_count;

    if (!decode_require(d, shape != MOD_UNKNOWN && place->kind == OPERAND_TEXTURE && place->count == 2 &&
                               place->items[0].kind == OPERAND_REGISTER &&
                               d->instr->operand_count == (level == MOD_GRAD    ? 4U
                                                           : level == MOD_LEVEL ? 3U
                                                                                : 2U)))
        return;

    const PtxOperand *results = decode_elements(decode_operand(d, 0), &result_count);
    const PtxOperand *coordinates = decode_elements(&place->items[1], &coordinate_count);
    if (!decode_require(d, result_count == MAX_TEXTURE_CHANNELS && coordinate_count >= rank &&
                               type_among(type, TYPE_F32, TYPE_U32, TYPE_S32) &&
                               (coordinate_type == TYPE_F32 || (coordinate_type == TYPE_S32 && rank == 1))))
        return;

    SimValue inputs[1 + MAX_TEXTURE_RANK] = {decode_source(d, &place->items[0], TYPE_B64)},
                        outputs[MAX_TEXTURE_CHANNELS];
    for (unsigned i = 0; i < rank; i++)
        inputs[1 + i] = decode_source(d, &coordinates[i], coordinate_type);
    for (unsigned c = 0; c < MAX_TEXTURE_CHANNELS; c++)
        outputs[c] = decode_result(d, &results[c], type);

    Op *op = decode_op(d, fetch);
    for (unsigned i = 0; i <= rank; i++)
        op_read(op, inputs[i]);
    for (unsigned c = 0; !d->refused && c < MAX_TEXTURE_CHANNELS; c++)
        op_write(op, outputs[c]);
    op->memory = (MemoryUse){.lanes = ALL_LANES, .space = SPACE_GLOBAL};
    op->accesses_memory = true;
    op->taint = TAINT_HANDLED;
    op->control_inputs = UINT8_MAX;
}
