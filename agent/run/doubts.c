#include "agent/run/doubts.h"

#include <inttypes.h>
#include <math.h>

enum { PIECES = 16, PIECE_ELEMENTS = 256, MARK_BYTE = 0xa5 };
#define NEARLY_ALL 0.9

static bool is_plain_output(const Slot *slot)
{
    return slot->arg && slot->arg->output && !slot->arg->struct_bytes && !arg_has_expect(slot->arg);
}

/* By pieces that are spread over the buffer. The part that the kernel leaves alone, such as padding, proves nothing
 * either; but a kernel may well write nothing but infinities, as a mask does. */
static bool is_nearly_all_not_finite(Device *device, const Slot *slot)
{
    DType type = slot->arg->type;
    uint64_t size = dtype_size(type), count = slot->live.bytes / size, piece[PIECE_ELEMENTS], start[PIECE_ELEMENTS];
    double seen = 0, not_finite = 0, changed = 0, made_nan = 0;

    for (uint64_t first = 0; first < count; first += MAX(count / PIECES, PIECE_ELEMENTS)) {
        size_t length = MIN(count - first, PIECE_ELEMENTS);
        device->read(device, slot->live, first * size, piece, length * size);
        device->read(device, slot->start, first * size, start, length * size);
        for (size_t i = 0; i < length; i++) {
            double value = dtype_to_value(type, dtype_load(type, piece, i)).real;
            bool is_changed = dtype_load(type, piece, i) != dtype_load(type, start, i);
            seen++;
            not_finite += !isfinite(value);
            changed += is_changed;
            made_nan += is_changed && isnan(value);
        }
    }
    return not_finite > NEARLY_ALL * seen || made_nan > NEARLY_ALL * changed;
}

void doubt_not_finite(Device *device, Slots slots, const char *yardstick, json_t *outcome)
{
    VEC_FOR_EACH (slot, slots)
        if (is_plain_output(slot) && dtype_is_float(slot->arg->type) && is_nearly_all_not_finite(device, slot))
            outcome_warn(outcome,
                         "nearly all that the %s gives in '%s' is NaN or infinite, so agreeing with it proves little; "
                         "check the fills",
                         yardstick, slot->arg->name);
}

/* What is counted as written or not. A byte of a float that is right within a tolerance may equal the mark by chance.
 */
static DType word_of(const Slot *slot)
{
    return dtype_size(slot->arg->type) < sizeof(uint32_t) && !dtype_is_float(slot->arg->type) ? DTYPE_U8 : DTYPE_U32;
}

static uint64_t unlike_words(Device *device, const Slot *slot, Memory other)
{
    return device->scan(device, slot->live, other, word_of(slot), (Tolerance){0}).unlike;
}

/* Only an output that no kernel reads may start otherwise. */
static bool is_in_doubt(Device *device, Stock *stock, const Order *order, const Slot *slot)
{
    if (!is_plain_output(slot) || !slot->arg->lacks_fill || slot->arg->file || slot->may_be_read || slot->is_alias ||
        slot->is_variable)
        return false;
    const uint64_t *written = stock_wanted_words(stock, slot->arg, false);
    if (!written || !order->is_yardstick)
        return written && *written;
    return unlike_words(device, slot, slot->start) < slot->live.bytes / dtype_size(word_of(slot));
}

typedef struct {
    const Slot *slot;
    Memory mark;
    uint64_t changed; /* words that a launch on zeros changes */
} Suspect;

static void conclude(Device *device, Stock *stock, const Order *order, const Suspect *suspect, json_t *outcome)
{
    const Slot *slot = suspect->slot;
    uint64_t written = unlike_words(device, slot, suspect->mark), *wanted = stock_wanted_words(stock, slot->arg, false);

    if (order->is_yardstick)
        *wanted = written > suspect->changed ? written : 0;
    else if (written < *wanted)
        outcome_warn(outcome,
                     "a variant leaves %" PRIu64 " bytes of '%s' alone that the %s writes, and passes only because "
                     "that buffer starts as zeros; give it a fill",
                     (*wanted - written) * dtype_size(word_of(slot)), slot->arg->name, order->yardstick);
}

/* The launch adds nothing to the outcome unless it fails. */
void doubt_unwritten(Device *device, Stock *stock, const Order *order, Slots slots, ReadyCalls calls, json_t *outcome)
{
    VEC(Suspect) suspects = {0};
    json_t *aside = json_object();

    VEC_FOR_EACH (slot, slots) {
        Arg marked = {.type = DTYPE_U8, .count = slot->live.bytes, .fill = {.kind = FILL_CONSTANT, .bits = MARK_BYTE}};
        Suspect suspect = {.slot = slot};
        if (!is_in_doubt(device, stock, order, slot) || !stock_contents(stock, &marked, NULL, &suspect.mark, aside))
            continue;
        suspect.changed = unlike_words(device, slot, slot->start);
        VEC_PUSH(NULL, suspects, suspect);
    }
    if (suspects.count)
        slots_restore(device, slots);
    VEC_FOR_EACH (suspect, suspects)
        device->copy(device, suspect->slot->live, suspect->mark);
    bool ran = !suspects.count || device->launch(device, calls, aside);
    if (!ran)
        json_object_update(outcome, aside);
    for (size_t i = 0; ran && i < suspects.count; i++)
        conclude(device, stock, order, &suspects.items[i], outcome);
    VEC_FREE(suspects);
    json_decref(aside);
}
