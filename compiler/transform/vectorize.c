/* Joins scalar accesses of one block that fill an aligned 4, 8 or 16 bytes. Loads meet at the first of them and stores
 * at the last. No byte is touched that was not touched before. */
#include "compiler/analysis/reach.h"
#include "compiler/ir/build.h"
#include "compiler/transform/buffers.h"

enum { MAX_BYTES = 16, MAX_SPAN = 2048 };

typedef struct {
    IrFunction *fn;
    const Ranges *ranges;
    MemoryMap memory;
} Vectorizer;

static int64_t base_key(const IrValue *base)
{
    return base->variable ? -1 - (int64_t)base->variable->id : base->id;
}

/* Accesses that may be joined come together, in order of offset. */
static int by_kind_and_offset(const void *a, const void *b)
{
    const IrInstr *x = *(IrInstr *const *)a, *y = *(IrInstr *const *)b;
    const int64_t keys[][2] = {{base_key(x->args[0]), base_key(y->args[0])},
                               {x->effects, y->effects},
                               {ir_element_bytes(x), ir_element_bytes(y)},
                               {x->offset, y->offset},
                               {x->position, y->position}};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static bool fills(const Vectorizer *v, IrInstr *const *group, unsigned count)
{
    const IrInstr *first = group[0];
    Range address = range_absolute(ranges_of_address(v->ranges, first));
    unsigned size = ir_element_bytes(first);
    uint64_t low_bits = count * size - 1;

    for (unsigned i = 1; i < count; i++)
        if (group[i]->args[0] != first->args[0] || group[i]->effects != first->effects ||
            ir_element_bytes(group[i]) != size || group[i]->offset != first->offset + i * size)
            return false;
    return (address.known & low_bits) == low_bits && !(address.ones & low_bits);
}

/* Where the group can meet; NULL if something is in the way. Loads move up and stores down. */
static IrInstr *meeting_place(const Vectorizer *v, IrInstr *const *group, unsigned count)
{
    bool loads = group[0]->op == IR_LOAD;
    IrInstr *place = group[0];

    for (unsigned i = 1; i < count; i++)
        place = (group[i]->position < place->position) == loads ? group[i] : place;
    for (unsigned i = 0; i < count; i++) {
        if (abs((int)group[i]->position - (int)place->position) > MAX_SPAN)
            return NULL;
        for (const IrInstr *between = group[i]; group[i]->effects && between != place;) {
            between = loads ? between->previous : between->next;
            if (reach_conflicts(&v->memory, group[i], between))
                return NULL;
        }
    }
    return place;
}

static void join(IrFunction *fn, IrInstr *const *group, unsigned count, IrInstr *place)
{
    const IrInstr *first = group[0];
    unsigned length = 8 * ir_element_bytes(first), bits = MAX(length, 32), words = count * length / bits;
    const char *op = first->op == IR_STORE ? "st" : "ld";
    const char *space = ptx_space_name(first->form->space), *hint = ir_cache_hint(first),
               *nc = first->effects ? "" : ".nc";
    const PtxForm *form = words > 1 ? unit_form(fn->unit, "%s.%s%s%s.v%u.b%u", op, space, hint, nc, words, bits)
                                    : unit_form(fn->unit, "%s.%s%s%s.b%u", op, space, hint, nc, bits);
    Builder b = build_before(fn, place);
    const IrInstr *load = first->op == IR_LOAD ? build_load(&b, form, first->args[0], first->offset, bits) : NULL;
    IrValue *stored[MAX_BYTES / 4];

    for (unsigned i = 0; i < count; i++) {
        unsigned word = i * length / bits, position = i * length % bits;

        if (load) {
            group[i]->results[0]->replacement =
                build_field(&b, load->results[word], position, length, group[i]->results[0]->bits, group[i]->is_signed);
        } else {
            IrValue *value = build_resize(&b, group[i]->args[1], bits, false);

            stored[word] = position ? build_insert(&b, stored[word], value, position, length) : value;
        }
    }
    if (!load)
        build_store(&b, form, first->args[0], first->offset, stored);
    for (unsigned i = 0; i < count; i++)
        ir_remove(group[i]);
}

/* Returns how many accesses from `group` on were joined, or 0. */
static unsigned join_widest(Vectorizer *v, IrInstr *const *group, size_t available)
{
    unsigned size = ir_element_bytes(group[0]);

    for (unsigned count = MAX_BYTES / size; count > 1 && count * size >= 4; count /= 2) {
        IrInstr *place = count <= available && fills(v, group, count) ? meeting_place(v, group, count) : NULL;

        if (place) {
            join(v->fn, group, count, place);
            return count;
        }
    }
    return 0;
}

unsigned buffers_vectorize(IrFunction *fn, PtxSpace space)
{
    Arena *arena = arena_new();
    Vectorizer v = {fn, ranges_find(arena, fn), memory_find(arena, fn)};
    unsigned total = 0;

    FOR_EACH_IN (block, fn->blocks) {
        IrInstrs accesses = {0};

        FOR_EACH_INSTR (instr, block)
            if (ir_is_plain_access(instr) && instr->form->space == space && instr->form->vector == 1)
                VEC_PUSH(arena, accesses, instr);
        if (accesses.count)
            qsort(accesses.items, accesses.count, sizeof(IrInstr *), by_kind_and_offset);
        for (size_t at = 0; at < accesses.count;) {
            unsigned joined = join_widest(&v, accesses.items + at, accesses.count - at);

            total += joined;
            at += MAX(joined, 1);
        }
    }
    cfg_refresh(fn);
    ir_check(fn, "vectorizing");
    arena_free(arena);
    return total;
}
