/* Splits local arrays at the borders that no access crosses. */
#include "compiler/transform/frames.h"

#include "compiler/analysis/cases.h"
#include "compiler/transform/simplify.h"

enum { MAX_OBJECT_BYTES = 1 << 16 };

typedef struct {
    int64_t begin, end;
    size_t first, count; /* its accesses, in the sorted list */
    bool is_indexed;
} Stretch;

bool frames_is_tractable(const Object *object)
{
    return object->space == SPACE_LOCAL && object->variable->size && object->variable->size <= MAX_OBJECT_BYTES &&
           !object->escape && !memory_find_special_access(object);
}

Placed frames_place(const Ranges *ranges, const Object *object, IrInstr *access)
{
    Range range = ranges_of_address(ranges, access);
    int64_t last = (int64_t)object->variable->size - ir_access_bytes(access);
    unsigned stride = ir_element_bytes(access);

    if (range.base != object->variable || range.high < 0 || range.low > last)
        range = range_any(range.bits);
    range = range_clip(range, 0, last);
    if (range.low < 0 || range.high > last || range.low % stride)
        return (Placed){access, 0, (unsigned)object->variable->size + 1, 1};
    stride = MAX(stride, 1U << MIN(range_low_known(range), 16));
    return (Placed){access, range.low, (unsigned)((range.high - range.low) / stride + 1), stride};
}

int64_t frames_end(const Object *object, const Placed *placed)
{
    return MIN(placed->offset + (int64_t)(placed->choices - 1) * placed->stride + ir_access_bytes(placed->instr),
               (int64_t)object->variable->size);
}

void frames_sharpen(const IrFunction *fn, Ranges *ranges, const Object *object)
{
    IrInstrs wide = {0};
    int64_t usual_end = 0;

    /* The first computed index is most often the one that fills the member in the ordinary way. */
    VEC_FOR_EACH (access, object->accesses) {
        Placed placed = frames_place(ranges, object, *access);

        if (placed.choices > 1 && !usual_end)
            usual_end = frames_end(object, &placed);
        else if (placed.choices > 1 && frames_end(object, &placed) > usual_end)
            VEC_PUSH(NULL, wide, *access);
    }
    if (wide.count && fn->unit->effort < MOST_EFFORT)
        cases_sharpen(fn, ranges, &wide);
    VEC_FREE(wide);
}

void frames_break_up(IrFunction *fn, IrInstr *access)
{
    Builder b = build_before(fn, access);
    const char *space = access->form->space == SPACE_LOCAL ? ".local" : "";

    for (unsigned i = 0; i < access->form->vector; i++)
        build_element_access(&b, access, i, space, access->args[0], access->offset + i * ir_element_bytes(access), 4);
    ir_remove(access);
}

static int by_offset(const void *a, const void *b)
{
    const Placed *x = a, *y = b;

    return x->offset != y->offset ? (int)(x->offset - y->offset) : (int)x->instr->position - (int)y->instr->position;
}

void frames_move_access(IrFunction *fn, const Placed *placed, PtxVariable *to, int64_t begin)
{
    IrInstr *access = placed->instr;
    Builder b = build_before(fn, access);
    IrValue *address = ir_symbol(fn, 64, to);

    if (placed->choices > 1) {
        IrValue *offset =
            build_with(&b, IR_ADD, build_resize(&b, access->args[0], 64, false), -(uint64_t)DETACHED_ORIGIN);

        address = build_binary(&b, IR_ADD, false, address, offset);
    }
    access->args[0] = address;
    access->offset = (placed->choices > 1 ? access->offset : placed->offset) - begin;
    if (access->form->space == SPACE_GENERIC)
        access->form = unit_form(fn->unit, "%.2s.local%s", access->form->spelling, access->form->spelling + 2);
}

static bool split(Arena *arena, IrFunction *fn, const MemoryMap *memory, const Ranges *ranges, const Object *object)
{
    PtxVariable *whole = object->variable;
    PlacedList placed = {0};
    VEC(Stretch) stretches = {0};
    bool pays = false;

    VEC_FOR_EACH (access, object->accesses)
        VEC_PUSH(arena, placed, frames_place(ranges, object, *access));
    if (placed.count)
        qsort(placed.items, placed.count, sizeof(Placed), by_offset);
    for (size_t i = 0; i < placed.count; i++) {
        if (!stretches.count || stretches.items[stretches.count - 1].end <= placed.items[i].offset)
            VEC_PUSH(arena, stretches, (Stretch){.begin = placed.items[i].offset, .first = i});

        Stretch *last = &stretches.items[stretches.count - 1];
        last->end = MAX(last->end, frames_end(object, &placed.items[i]));
        last->is_indexed |= placed.items[i].choices > 1;
        last->count++;
    }
    VEC_FOR_EACH (stretch, stretches)
        pays |= stretch->is_indexed &&
                (stretches.count > 1 || stretch->end - stretch->begin + whole->align <= (int64_t)whole->size);
    if (!pays)
        return false;
    cells_detach(fn, memory, object);
    VEC_FOR_EACH (stretch, stretches) {
        /* Each access keeps its alignment. */
        int64_t align = 1;
        for (size_t i = 0; i < stretch->count; i++)
            align = MAX(align, ir_access_bytes(placed.items[stretch->first + i].instr));

        int64_t begin = stretch->is_indexed ? stretch->begin / align * align : 0;
        PtxVariable *to = stretch->is_indexed ? unit_variable(fn->unit, "kfarm_local", SPACE_LOCAL,
                                                              (uint64_t)(stretch->end - begin), (unsigned)align)
                                              : whole;
        for (size_t i = 0; i < stretch->count; i++)
            frames_move_access(fn, &placed.items[stretch->first + i], to, begin);
    }
    return true;
}

void frames_split(IrFunction *fn)
{
    Arena *arena = arena_new();
    MemoryMap memory = memory_find(arena, fn);
    Ranges *ranges = NULL;
    bool changed = false;

    VEC_FOR_EACH (object, memory.objects) {
        if (frames_is_tractable(object)) {
            ranges = ranges ? ranges : ranges_find(arena, fn);
            frames_sharpen(fn, ranges, object);
        }
    }
    VEC_FOR_EACH (object, memory.objects)
        changed |= frames_is_tractable(object) && split(arena, fn, &memory, ranges, object);
    if (changed)
        simplify(fn);
    arena_free(arena);
}
