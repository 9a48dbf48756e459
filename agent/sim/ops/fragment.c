/* The layouts of mma are those of the ISA reference. Those of wmma are opaque there; these are the ones that sm_80 to
 * sm_90 use, which tile the larger shapes with mma's and compute m8n32 as the transpose of m32n8. */
#include "agent/sim/ops/fragment.h"

#include <stdlib.h>

Shape fragment_read_shape(Decoder *d)
{
    unsigned long sizes[3] = {0};

    for (unsigned i = 0; i < d->form->modifier_count; i++) {
        char *rest = (char *)d->form->words[i];
        for (unsigned axis = 0; d->form->modifiers[i] == MOD_SHAPE && axis < 3 && *rest; axis++)
            sizes[axis] = strtoul(rest + 1, &rest, 10);
    }
    decode_take(d, MOD_SHAPE);
    return (Shape){MIN(sizes[0], UINT16_MAX), MIN(sizes[1], UINT16_MAX), MIN(sizes[2], UINT16_MAX)};
}

Shape fragment_decode_shape(Decoder *d)
{
    Shape shape = fragment_read_shape(d);
    const unsigned sizes[3] = {shape.m, shape.n, shape.k};

    for (unsigned axis = 0; axis < 3; axis++)
        decode_require(d, sizes[axis] >= (axis < 2 ? 8 : 4) && !(sizes[axis] & (sizes[axis] - 1)) &&
                              sizes[axis] <= (axis < 2 ? MAX_MATRIX_SIDE : MAX_MATRIX_DEPTH));
    return d->refused ? (Shape){16, 16, 16} : shape;
}

unsigned fragment_words(const Fragment *fragment)
{
    return fragment->elements * fragment->bits / 32;
}

Fragment fragment_decode(Decoder *d, PtxModifier role, Shape shape, PtxType type)
{
    unsigned count = role == MOD_A ? shape.m * shape.k : role == MOD_B ? shape.k * shape.n : shape.m * shape.n;
    Fragment fragment = {role, shape, type, ptx_type_bits(type), .elements = count / LANES};

    decode_require(d, type_among(type, TYPE_F16, TYPE_BF16, TYPE_TF32, TYPE_F32, TYPE_F64, TYPE_S8, TYPE_U8, TYPE_S4,
                                 TYPE_U4, TYPE_S32, TYPE_E4M3, TYPE_E5M2));
    decode_require(d, role == MOD_C ? fragment.bits >= 16 : shape.k * fragment.bits >= 128);
    decode_require(d, fragment_words(&fragment) >= 1 && fragment_words(&fragment) <= MAX_FRAGMENT_WORDS);
    return d->refused ? (Fragment){role, {16, 16, 16}, TYPE_F32, 32, .elements = 8} : fragment;
}

Fragment fragment_in_quads(PtxModifier role, PtxType type, bool is_flipped)
{
    unsigned bits = role == MOD_C && type != TYPE_F16 ? 32 : 16;

    return (Fragment){role, {32, 32, 4}, type, bits, role == MOD_C ? 8 : 4, true, is_flipped};
}

static Coordinates place_in_quads(const Fragment *fragment, unsigned lane, unsigned element)
{
    unsigned block = lane / 4 % 4 * 8, quad = block + lane / 16 * 4;
    unsigned line = quad + (fragment->is_flipped ? element : lane % 4),
             along = fragment->is_flipped ? lane % 4 : element;

    if (fragment->role != MOD_C)
        return fragment->role == MOD_A ? (Coordinates){line, along} : (Coordinates){along, line};
    if (fragment->bits == 16)
        return (Coordinates){line, block + element};
    return (Coordinates){quad + (lane & 1) + (element & 2), block + (element & 5) + (lane & 2)};
}

/* Four neighbouring lanes share a line of a matrix. The result is {line, place along k}. */
static Coordinates place_factor(const Fragment *fragment, unsigned lane, unsigned element, bool is_tall)
{
    unsigned per_register = MAX(32 / fragment->bits, 1), reg = element / per_register;
    unsigned steps = fragment->shape.k / (4 * per_register), along = lane % 4 * per_register + element % per_register;

    if (is_tall)
        return (Coordinates){lane / 4 + reg % 2 * 8 + reg / (2 * steps) * 16,
                             along + reg / 2 % steps * 4 * per_register};
    return (Coordinates){lane / 4 + reg / steps * 8, along + reg % steps * 4 * per_register};
}

Coordinates fragment_place(const Fragment *fragment, unsigned lane, unsigned element)
{
    Shape shape = fragment->shape;
    bool transposed = shape.m == 8 && shape.n > 8;
    Coordinates place;

    if (fragment->in_quads)
        return place_in_quads(fragment, lane, element);
    if (fragment->role == MOD_A)
        return place_factor(fragment, lane, element, shape.m > 8);
    if (fragment->role == MOD_B) {
        place = place_factor(fragment, lane, element, transposed);
        return (Coordinates){place.column, place.row};
    }

    unsigned tiles_down = (transposed ? shape.n : shape.m) / 8;
    place = (Coordinates){lane / 4 + element / 2 % tiles_down * 8,
                          lane % 4 * 2 + element % 2 + element / 2 / tiles_down * 8};
    return transposed ? (Coordinates){place.column, place.row} : place;
}

unsigned fragment_decode_words(Decoder *d, const PtxOperand *operand, const Fragment *fragment, bool written,
                               SimValue words[MAX_FRAGMENT_WORDS])
{
    PtxType type = fragment->bits == 64 ? TYPE_F64 : fragment->type == TYPE_F32 ? TYPE_F32 : TYPE_B32;
    unsigned count, made = 0;
    const PtxOperand *registers = decode_elements(operand, &count);

    for (unsigned i = 0; i < count && decode_require(d, made < MAX_FRAGMENT_WORDS - (type == TYPE_F64 ? 1U : 0U));
         i++) {
        SimValue value = written ? decode_result(d, &registers[i], type) : decode_source(d, &registers[i], type);
        words[made++] = decode_word(d, value.low);
        if (type == TYPE_F64)
            words[made++] = decode_word(d, value.high);
    }
    decode_require(d, made && made % fragment_words(fragment) == 0);
    return made;
}
