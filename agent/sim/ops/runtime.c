/* Each conversion of a format is rebuilt from checked parts before the host's printf sees it. */
#include "agent/sim/ops/runtime.h"

#include "agent/sim/access.h"
#include "agent/sim/stop.h"

#include <stdio.h>

enum { MAX_STRING_BYTES = 1 << 16, MAX_FIELD_WIDTH = 1024, MAX_BLOCK_PRINTS_BYTES = 1 << 20, MAX_FLAGS = 5 };

/* One lane's call. */
typedef struct {
    Warp *warp;
    const Op *op;
    unsigned lane;
    uint64_t next_value; /* the address of what printf formats next */
    unsigned values;
} Caller;

static uint8_t *stack_word(const Caller *caller, const SimSlot *slot, unsigned word)
{
    Warp *warp = caller->warp;

    return warp->stack.bytes + stack_position(warp->frame->stack_base + slot->offset + 4 * word, caller->lane);
}

static uint64_t argument(const Caller *caller, unsigned index)
{
    const SimSlot *slot = &caller->op->call->arguments.items[index];
    uint64_t low = access_read_word(stack_word(caller, slot, 0), 4);

    return slot->size > 4 ? low | (uint64_t)access_read_word(stack_word(caller, slot, 1), 4) << 32 : low;
}

/* The string belongs to the block, so that a fault halfway through it leaks nothing. */
static const char *read_string(const Caller *caller, uint64_t address, Text *text)
{
    text_free(text);
    if (!address)
        return "(null)";
    while (text->length < MAX_STRING_BYTES) {
        const uint8_t *byte = access_bytes(caller->warp, caller->op, caller->lane, address++, 1);
        if (!*byte)
            break;
        text_add_bytes(text, byte, 1);
    }
    return text_string(text);
}

static uint64_t next_value(Caller *caller, unsigned size)
{
    uint64_t address = round_up(caller->next_value, size), value = 0;

    for (unsigned at = 0; at < size; at += 4)
        value |= (uint64_t)access_read_word(access_bytes(caller->warp, caller->op, caller->lane, address + at, 4), 4)
                 << 8 * at;
    caller->next_value = address + size;
    caller->values++;
    return value;
}

static int read_count(Caller *caller, const char **format)
{
    long count = 0;

    if (**format == '*') {
        ++*format;
        count = (int32_t)next_value(caller, 4);
    }
    for (; **format >= '0' && **format <= '9'; ++*format)
        count = MIN(10 * count + (**format - '0'), MAX_FIELD_WIDTH);
    return (int)MAX(MIN(count, MAX_FIELD_WIDTH), -MAX_FIELD_WIDTH);
}

/* Prints the conversion that follows a %, and returns what follows it. */
static const char *convert(Caller *caller, const char *format, Text *out)
{
    const char *flags = format;
    int flag_count = (int)strspn(format, "-+ #0"), precision = -1;
    char spec[32];

    format += flag_count;
    int width = read_count(caller, &format);
    if (*format == '.') {
        format++;
        precision = read_count(caller, &format);
    }

    size_t length = strspn(format, "hlzjt");
    unsigned bits = !length ? 32 : *format != 'h' ? 64 : length == 1 ? 16 : 8;
    char kind = format[length];
    bool is_integer = kind && strchr("diouxX", kind);
    snprintf(spec, sizeof spec, "%%%.*s*.*%s%c", MIN(flag_count, MAX_FLAGS), flags, is_integer ? "ll" : "", kind);
    if (is_integer)
        text_printf(out, spec, width, precision,
                    (long long)extend_bits(next_value(caller, bits == 64 ? 8 : 4), bits, kind == 'd' || kind == 'i'));
    else if (kind && strchr("fFeEgGaA", kind))
        text_printf(out, spec, width, precision, as_double(next_value(caller, 8)));
    else if (kind == 's')
        text_printf(out, spec, width, precision,
                    read_string(caller, next_value(caller, 8), &caller->warp->block->strings[1]));
    else if (kind == 'c')
        text_printf(out, memchr(flags, '-', (size_t)flag_count) ? "%-*c" : "%*c", width, (char)next_value(caller, 4));
    else if (kind == 'p')
        text_printf(out, "%#*llx", width, (unsigned long long)next_value(caller, 8));
    else
        text_add(out, "%");
    return format + length + (kind && strchr("diouxXfFeEgGaAscp%", kind));
}

static void run_printf(Warp *warp, const Op *op)
{
    SimBlock *block = warp->block;

    FOR_EACH_LANE (l, warp->active) {
        Caller caller = {warp, op, l, 0, 0};
        const char *format = read_string(&caller, argument(&caller, 0), &block->strings[0]);
        Text *out = block->printed.length < MAX_BLOCK_PRINTS_BYTES ? &block->printed : &block->strings[2];
        caller.next_value = argument(&caller, 1);
        text_free(&block->strings[2]);
        while (*format) {
            size_t plain = strcspn(format, "%");
            text_add_bytes(out, format, plain);
            format = format[plain] ? convert(&caller, format + plain + 1, out) : format + plain;
        }
        VEC_FOR_EACH (slot, op->call->results) {
            uint8_t *result = stack_word(&caller, slot, 0);
            access_write_word(result, 4, caller.values);
            if (warp->stack.undefined)
                access_write_word(warp->stack.undefined + (result - warp->stack.bytes), 4, 0);
        }
    }
}

static void run_failed_assert(Warp *warp, const Op *op)
{
    Caller caller = {warp, op, first_lane(warp->active), 0, 0};
    const char *condition = read_string(&caller, argument(&caller, 0), &warp->block->strings[0]);

    sim_fault(warp, op, caller.lane, FAULT_TRAP, "assert(%s) failed", condition);
}

Handler runtime_find(const SimCall *call)
{
    if (text_equal(call->callee->name, "vprintf") && call->arguments.count == 2)
        return run_printf;
    if (text_equal(call->callee->name, "__assertfail") && call->arguments.count == 5)
        return run_failed_assert;
    return NULL;
}
