/* A cell is an aligned word, or a doubleword that is only ever accessed whole. Narrower accesses are fields of a word:
 * that keeps a byte buffer in few registers, and the simplifier forwards each field to its readers anyway. */
#include "compiler/transform/cells.h"

#include "compiler/ir/slots.h"

#include <assert.h>

typedef struct {
    int64_t index; /* of the doubleword */
    bool is_split; /* into two words */
    bool used[2];  /* which of those */
    unsigned slots[2];
} Cell;

typedef VEC(Cell) Cells;

static int by_index(const void *a, const void *b)
{
    int64_t x = ((const Cell *)a)->index, y = ((const Cell *)b)->index;

    return (x > y) - (x < y);
}

static int64_t element_offset(const Placed *access, unsigned choice, unsigned element)
{
    return access->offset + (int64_t)choice * access->stride + element * ir_element_bytes(access->instr);
}

/* Sorted, on the heap. */
static Cells find_cells(const PlacedList *accesses)
{
    Cells cells = {0};
    size_t count = 0;

    VEC_FOR_EACH (access, *accesses) {
        unsigned vector = access->instr->form->vector;
        bool whole = ir_element_bytes(access->instr) == 8;

        for (unsigned i = 0; i < access->choices * vector; i++) {
            int64_t offset = element_offset(access, i / vector, i % vector);

            VEC_PUSH(NULL, cells, (Cell){offset / 8, !whole, {whole || !(offset & 4), whole || offset & 4}, {0}});
        }
    }
    if (cells.count)
        qsort(cells.items, cells.count, sizeof(Cell), by_index);
    VEC_FOR_EACH (cell, cells) {
        if (!count || cells.items[count - 1].index != cell->index)
            cells.items[count++] = *cell;
        cells.items[count - 1].is_split |= cell->is_split;
        for (int half = 0; half < 2; half++)
            cells.items[count - 1].used[half] |= cell->used[half];
    }
    cells.count = count;
    return cells;
}

unsigned cells_count_words(const PlacedList *accesses)
{
    Cells cells = find_cells(accesses);
    unsigned words = 0;

    VEC_FOR_EACH (cell, cells)
        words += cell->used[0] + cell->used[1];
    VEC_FREE(cells);
    return words;
}

static const Cell *cell_at(const Cells *cells, int64_t offset)
{
    assert(cells->items);
    return bsearch(&(Cell){.index = offset / 8}, cells->items, cells->count, sizeof(Cell), by_index);
}

/* The element as a load would give it in a register of `bits`. */
static IrValue *read_element(Builder *b, const Cell *cell, int64_t offset, const IrInstr *access, unsigned bits)
{
    unsigned length = 8 * ir_element_bytes(access);

    if (!cell->is_split)
        return slots_get(b, cell->slots[0]);
    if (length == 64)
        return build_pack(b, slots_get(b, cell->slots[0]), slots_get(b, cell->slots[1]));
    return build_field(b, slots_get(b, cell->slots[offset / 4 % 2]), 8 * (offset % 4), length, bits, access->is_signed);
}

/* With a condition, only where it holds. */
static void write_slot(Builder *b, unsigned slot, IrValue *value, IrValue *condition)
{
    slots_set(b, slot, condition ? build_select(b, condition, value, slots_get(b, slot)) : value);
}

static void write_element(Builder *b, const Cell *cell, int64_t offset, unsigned bytes, IrValue *value,
                          IrValue *condition)
{
    unsigned slot = cell->slots[offset / 4 % 2];

    if (!cell->is_split) {
        write_slot(b, slot, value, condition);
    } else if (bytes == 8) {
        for (unsigned half = 0; half < 2; half++)
            write_slot(b, cell->slots[half], build_field(b, value, 32 * half, 32, 32, false), condition);
    } else {
        value = build_resize(b, value, 32, false);
        write_slot(b, slot,
                   bytes == 4 ? value : build_insert(b, slots_get(b, slot), value, 8 * (offset % 4), 8 * bytes),
                   condition);
    }
}

static void replace_access(IrFunction *fn, const Cells *cells, const Placed *access)
{
    IrInstr *instr = access->instr;
    Builder b = build_before(fn, instr);
    IrValue *address = access->choices > 1 ? build_resize(&b, instr->args[0], 32, false) : NULL;

    for (unsigned choice = 0; choice < access->choices; choice++) {
        uint64_t chosen = (uint64_t)(DETACHED_ORIGIN + element_offset(access, choice, 0) - instr->offset);
        IrValue *condition = address ? build_with(&b, IR_EQ, address, chosen) : NULL;

        for (unsigned i = 0; i < instr->form->vector; i++) {
            int64_t offset = element_offset(access, choice, i);

            if (instr->op == IR_STORE) {
                write_element(&b, cell_at(cells, offset), offset, ir_element_bytes(instr), instr->args[1 + i],
                              condition);
                continue;
            }

            IrValue *result = instr->results[i],
                    *value = read_element(&b, cell_at(cells, offset), offset, instr, result->bits);
            result->replacement = choice ? build_select(&b, condition, value, result->replacement) : value;
        }
    }
    ir_remove(instr);
}

void cells_replace(IrFunction *fn, const PlacedList *accesses)
{
    Cells cells = find_cells(accesses);
    Builder entry = {fn, fn->blocks.items[0], .before = fn->blocks.items[0]->first};

    /* Any first value is right. Zero, unlike an undefined one, does not spoil the fields that are put beside it. */
    VEC_FOR_EACH (cell, cells) {
        for (unsigned half = 0; half <= cell->is_split; half++) {
            cell->slots[half] = slots_new(fn, cell->is_split ? 32 : 64);
            slots_set(&entry, cell->slots[half], ir_constant(fn, cell->is_split ? 32 : 64, 0));
        }
    }
    VEC_FOR_EACH (access, *accesses)
        replace_access(fn, &cells, access);
    VEC_FREE(cells);
}

void cells_detach(IrFunction *fn, const MemoryMap *memory, const Object *object)
{
    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count; i++)
            if (instr->args[i]->variable && memory_object(memory, instr->args[i]->variable) == object)
                instr->args[i] = ir_constant(fn, instr->args[i]->bits, DETACHED_ORIGIN);
        if (instr->op == IR_CVTA && memory_target(memory, instr->results[0]) == object)
            ir_replace(instr, instr->args[0]);
    }
}
