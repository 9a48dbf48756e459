/* An op moves whole words, or one narrower value. Narrow elements of a vector are packed by ops of their own. */
#include "agent/sim/ops/memory.h"

#include "agent/sim/check/checks.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/guess.h"
#include "agent/sim/ops/polling.h"

VECTOR_HANDLER(load)
{
    Access access;

    for (Mask left = warp->active & op->memory.lanes; left; left &= ~access.lanes) {
        access_take(warp, op, left, false, &access);
        for (unsigned word = 0; word < op->out_count; word++)
            access_gather(&access, access.window.bytes, word, row_at(warp, op->out[word]));
        if (warp->block->launch->checked)
            checks_load(warp, op, &access);
    }
    if (op->memory.strength != ACCESS_PLAIN) {
        warp->polled = true;
        atomic_thread_fence(memory_order_acquire);
    }
}

void memory_run_load(Warp *warp, const Op *op)
{
    (warp->block->launch->sim->use_avx2 ? load_avx2 : load_portable)(warp, op);
}

VECTOR_HANDLER(store)
{
    Access access;

    if (op->memory.strength != ACCESS_PLAIN) {
        warp->block->signalled = true;
        atomic_thread_fence(memory_order_release);
    }
    for (Mask left = warp->active & op->memory.lanes; left; left &= ~access.lanes) {
        access_take(warp, op, left, true, &access);
        if (warp->block->launch->checked && checks_store(warp, op, &access))
            continue;
        for (unsigned word = 0; word < access_words(&access); word++)
            access_scatter(&access, access.window.bytes, word, row_at(warp, op->in[2 + word]));
    }
}

/* The parameters of calls, and those of a function other than the kernel, are on the stack. */
static PtxSpace space_of_param(const Decoder *d, const PtxOperand *base)
{
    bool of_kernel =
        base->kind == OPERAND_VARIABLE ? decode_is_kernel_param(d, base->variable) : d->routine->function->is_entry;

    return of_kernel ? SPACE_PARAM : SPACE_LOCAL;
}

Place memory_decode_place(Decoder *d, const PtxOperand *address, PtxSpace space, unsigned size)
{
    Place place = {.base = decode_constant(d, 0, 64), .use = {.lanes = ALL_LANES, .space = space, .size = size}};

    if (!decode_require(d,
                        address->kind == OPERAND_ADDRESS && size && size <= 4 * MAX_DATA_WORDS && !(size & (size - 1))))
        return place;

    const PtxOperand *base = &address->items[0];
    place.use.offset = address->offset;
    if (base->kind == OPERAND_REGISTER) {
        place.base = decode_register(d, base->reg);
    } else if (base->kind == OPERAND_VARIABLE) {
        place.base = decode_variable_address(d, base->variable, base->offset);
        if (space == SPACE_GENERIC)
            place.use.space = base->variable->space;
    }
    if (place.use.space == SPACE_PARAM)
        place.use.space = space_of_param(d, base);
    if (place.use.space == SPACE_PARAM)
        place.base.high = decode_constant(d, region_address(REGION_PARAMS), 64).high;
    if (space == SPACE_SHARED_CLUSTER)
        place.use.space = SPACE_SHARED;
    return place;
}

/* A cluster's scope is taken for the whole GPU's, which can hide a race but not invent one. */
bool memory_decode_scope(Decoder *d)
{
    PtxModifier scope = decode_choice(d, MOD_CTA, MOD_CLUSTER, MOD_GPU, MOD_GL, MOD_SYS);

    return scope == MOD_CTA;
}

void memory_decode_ordering(Decoder *d, MemoryUse *use)
{
    PtxModifier order = decode_choice(d, MOD_WEAK, MOD_VOLATILE, MOD_RELAXED, MOD_ACQUIRE, MOD_RELEASE, MOD_ACQ_REL);

    decode_ignore(d, MOD_MMIO, MOD_CACHE_HINT, MOD_CA, MOD_CG, MOD_CS, MOD_LU, MOD_CV, MOD_WB, MOD_WT);
    if (order != MOD_UNKNOWN && order != MOD_WEAK)
        use->strength = order == MOD_VOLATILE ? ACCESS_VOLATILE : ACCESS_STRONG;
    else if (ptx_has(d->form, MOD_CV) || (ptx_has(d->form, MOD_CG) && polling_decides_branch(d)))
        use->strength = ACCESS_VOLATILE;
    use->within_block = memory_decode_scope(d);
    use->skips_cache = ptx_has(d->form, MOD_CG) || ptx_has(d->form, MOD_WT);
    use->acquires = order == MOD_ACQUIRE || order == MOD_ACQ_REL;
    use->releases = order == MOD_RELEASE || order == MOD_ACQ_REL;
}

Op *memory_bind(Decoder *d, Op *op, const Place *place, bool writes)
{
    Program *program = d->program;
    PtxSpace space = place->use.space;

    op_read(op, (SimValue){place->base.low, place->base.high, 64});
    op->memory = place->use;
    op->taint = TAINT_HANDLED;
    op->control_inputs = 3;
    op->accesses_memory = true;
    writes &= !d->refused;
    if (writes && (space == SPACE_SHARED || space == SPACE_GENERIC))
        program->shared_grain = MIN(program->shared_grain, place->use.size);
    return op;
}

Op *memory_decode_load(Decoder *d, const Place *place, const SimValue *words)
{
    Op *op = memory_bind(d, decode_vector_op(d, (VectorHandler)VECTOR_PAIR(load)), place, false);

    for (unsigned i = 0; !d->refused && 4 * i < place->use.size; i++)
        op_write(op, words[i]);
    return op;
}

Op *memory_decode_store(Decoder *d, const Place *place, const SimValue *words)
{
    Op *op = memory_bind(d, decode_vector_op(d, (VectorHandler)VECTOR_PAIR(store)), place, true);

    for (unsigned i = 0; !d->refused && 4 * i < place->use.size; i++)
        op_read(op, words[i]);
    return op;
}

/* NULL, after a refusal, unless the elements make up `size` bytes. */
static const PtxOperand *elements_of(Decoder *d, const PtxOperand *operand, PtxType type, unsigned size,
                                     unsigned *count)
{
    const PtxOperand *elements = decode_elements(operand, count);
    unsigned bits = ptx_type_bits(type);

    return decode_require(d, bits >= 8 && *count * bits == 8 * size && size <= 4 * MAX_DATA_WORDS) ? elements : NULL;
}

unsigned memory_decode_data(Decoder *d, const PtxOperand *operand, PtxType type, unsigned size, SimValue *words)
{
    unsigned count, bits = ptx_type_bits(type), made = 0;
    const PtxOperand *elements = elements_of(d, operand, type, size, &count);

    for (unsigned i = 0; elements && i < count;) {
        if (bits == 128) {
            decode_quad(d, &elements[i++], &words[made]);
            made += 4;
        } else if (bits >= 32 || count == 1) {
            SimValue value = decode_source(d, &elements[i++], type);
            words[made++] = decode_word(d, value.low);
            if (bits == 64)
                words[made++] = decode_word(d, value.high);
        } else {
            SimValue parts[4];
            unsigned in_word = MIN(32 / bits, count - i);
            for (unsigned k = 0; k < in_word; k++)
                parts[k] = decode_source(d, &elements[i++], type);
            words[made++] = decode_pack(d, parts, in_word, bits);
        }
    }
    return made;
}

void memory_decode_spread(Decoder *d, const PtxOperand *operand, PtxType type, unsigned size, const SimValue *words)
{
    unsigned count, bits = ptx_type_bits(type);
    const PtxOperand *elements = elements_of(d, operand, type, size, &count);

    for (unsigned i = 0; elements && !d->refused && i < count; i++) {
        const SimValue *word = &words[i * bits / 32];
        if (bits == 128) {
            SimValue quad[4];
            decode_quad(d, &elements[i], quad);
            for (unsigned k = 0; k < 4; k++)
                decode_move(d, quad[k], word[k]);
        } else if (bits == 64) {
            decode_move(d, decode_result(d, &elements[i], type), (SimValue){word[0].low, word[1].low, 64});
        } else {
            decode_extract(d, decode_result(d, &elements[i], type), *word, i * bits % 32, bits,
                           ptx_type_class(type) == CLASS_SIGNED);
        }
    }
}

/* Finds the registers' own rows, if a load can fill them with no further op. */
static bool loads_in_place(Decoder *d, const PtxOperand *operand, PtxType type, unsigned size, SimValue *words)
{
    unsigned count, bits = ptx_type_bits(type);
    const PtxOperand *elements = elements_of(d, operand, type, size, &count);
    bool zero_extends = count == 1 && ptx_type_class(type) != CLASS_SIGNED;

    if (!elements || bits > 64 || (bits < 32 && !zero_extends))
        return false;
    for (unsigned i = 0; i < count; i++) {
        SimValue value = decode_result(d, &elements[i], type);
        if (value.bits > MAX(bits, 32))
            return false;
        *words++ = decode_word(d, value.low);
        if (bits == 64)
            *words++ = decode_word(d, value.high);
    }
    return true;
}

static Place decode_own_place(Decoder *d, unsigned index)
{
    unsigned size = ptx_type_bits(d->form->types[0]) / 8 * d->form->vector;
    Place place = memory_decode_place(d, decode_operand(d, index), d->form->space, size);

    memory_decode_ordering(d, &place.use);
    return place;
}

/* The compiler may widen a load over bytes that the source never reads, and then says which it does read. The others
 * may be out of bounds or another thread's, so they are left alone. */
static uint32_t used_bytes(const Decoder *d, unsigned size)
{
    const char *word = "used_bytes_mask ", *mask = d->instr->pragma ? strstr(d->instr->pragma, word) : NULL;

    return (mask ? (uint32_t)strtoul(mask + strlen(word), NULL, 0) : UINT32_MAX) & (uint32_t)low_bits(size);
}

/* A word of which the low four bits of `used` say what to read. The rest is zero. */
static SimValue decode_used_word(Decoder *d, Place place, uint32_t used)
{
    SimValue parts[4];

    place.use.size = (used & 15) == 15 ? 4 : 1;
    for (unsigned i = 0; i < 4; i += place.use.size, place.use.offset++) {
        parts[i] = used >> i & 1 ? decode_temporary(d, 32) : decode_constant(d, 0, 32);
        if (used >> i & 1)
            memory_decode_load(d, &place, &parts[i]);
    }
    return place.use.size == 4 ? parts[0] : decode_pack(d, parts, 4, 8);
}

void load_decode(Decoder *d)
{
    const PtxOperand *target = decode_operand(d, 0);
    PtxType type = d->form->types[0];
    Place place = decode_own_place(d, 1);
    SimValue words[MAX_DATA_WORDS] = {{0}};

    place.use.read_only = decode_take(d, MOD_NC);
    guess_describe_load(d, &place.use);
    if (place.use.strength == ACCESS_VOLATILE && polling_decides_branch(d))
        place.use.strength = ACCESS_STRONG;

    uint32_t used = used_bytes(d, place.use.size);
    bool is_whole = used == (uint32_t)low_bits(place.use.size);
    if (is_whole && loads_in_place(d, target, type, place.use.size, words)) {
        memory_decode_load(d, &place, words);
        return;
    }
    for (unsigned i = 0; i < MAX_DATA_WORDS && 4 * i < place.use.size; i++) {
        Place part = place;
        part.use.offset += 4 * i;
        words[i] = is_whole ? decode_temporary(d, 32) : decode_used_word(d, part, used >> 4 * i);
    }
    if (is_whole)
        memory_decode_load(d, &place, words);
    memory_decode_spread(d, target, type, place.use.size, words);
}

void store_decode(Decoder *d)
{
    Place place = decode_own_place(d, 0);
    SimValue words[MAX_DATA_WORDS] = {{0}};

    guess_describe_write(d, &place.use);
    memory_decode_data(d, decode_operand(d, 1), d->form->types[0], place.use.size, words);
    memory_decode_store(d, &place, words);
}
