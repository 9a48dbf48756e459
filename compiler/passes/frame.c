/* nvcc and clang put all of a function's local objects in one array, __local_depotN, and take each object's address
 * with `add.u64 x, %SP or %SPL, offset`, a spelling that they use for nothing else. Cutting the array at those offsets
 * lets an object that escapes, such as printf's buffer, leave the others free. Anything unexpected leaves it whole. */
#include "compiler/analysis/uses.h"
#include "compiler/passes/passes.h"

typedef struct {
    Function *fn;
    PtxVariable *depot;
    const UseList *uses;
    VEC(uint64_t) cuts;
    Instrs references; /* adds and accesses whose first argument is the frame */
} Frame;

static bool is_frame(const Frame *frame, const Value *value)
{
    const Instr *cvta = ir_defined_by(value, IR_CVTA);

    return (cvta && !ptx_has(cvta->form, MOD_TO) ? cvta->args[0] : value)->variable == frame->depot;
}

static int by_line(const void *line, const void *instr)
{
    return (int)*(const unsigned *)line - (int)((const PtxInstr *)instr)->line;
}

static bool takes_object_address(const Frame *frame, const Instr *instr)
{
    const PtxFunction *source = frame->fn->source;
    const PtxInstr *add = bsearch(&instr->line, source->instrs.items, source->instrs.count, sizeof(PtxInstr), by_line);

    return instr->op == IR_ADD && ir_is_constant(instr->args[1]) && add && text_equal(add->form->spelling, "add.u64") &&
           add->operands[1].kind == OPERAND_REGISTER &&
           text_starts_with(source->registers.items[add->operands[1].reg].name, "%SP");
}

static uint64_t offset_of(const Instr *reference)
{
    return reference->op == IR_ADD ? reference->args[1]->constant : (uint64_t)reference->offset;
}

static bool find_references(Arena *arena, Frame *frame)
{
    FOR_ALL_INSTRS(instr, frame->fn)
    {
        for (unsigned i = 0; i < instr->arg_count; i++) {
            if (!is_frame(frame, instr->args[i]) || (instr->op == IR_CVTA && is_frame(frame, instr->results[0])))
                continue;
            if (i > 0 || !(ir_is_access(instr) || takes_object_address(frame, instr)) ||
                offset_of(instr) >= frame->depot->size)
                return false;
            VEC_PUSH(arena, frame->references, instr);
            if (instr->op == IR_ADD)
                VEC_PUSH(arena, frame->cuts, offset_of(instr));
        }
    }
    return true;
}

/* The object that holds an offset: [*start, the result). */
static uint64_t find_piece(const Frame *frame, uint64_t offset, uint64_t *start)
{
    uint64_t end = frame->depot->size;

    *start = 0;
    VEC_FOR_EACH (cut, frame->cuts) {
        *start = *cut <= offset ? MAX(*start, *cut) : *start;
        end = *cut > offset ? MIN(end, *cut) : end;
    }
    return end;
}

static bool stays_within(const Frame *frame, const Instr *instr, int64_t offset, uint64_t size, unsigned depth)
{
    enum { MAX_DEPTH = 8 };

    if (ir_is_access(instr))
        return offset >= 0 && (uint64_t)offset + ir_access_bytes(instr) <= size;
    VEC_FOR_EACH (use, frame->uses[instr->results[0]->id]) {
        const Instr *user = use->instr;
        bool follows =
            ir_is_access(user) || user->op == IR_CVTA || (user->op == IR_ADD && ir_is_constant(user->args[1]));

        if (follows && use->index == 0 && depth < MAX_DEPTH &&
            !stays_within(frame, user, (int64_t)((uint64_t)offset + offset_of(user)), size, depth + 1))
            return false;
    }
    return true;
}

static void retarget(Frame *frame, Instr *reference, PtxVariables *pieces, Arena *arena)
{
    uint64_t start, end = find_piece(frame, offset_of(reference), &start), align = start | frame->depot->align;
    const char *name =
        arena_printf(frame->fn->unit->arena, "%s_at_%llu", frame->depot->name, (unsigned long long)start);
    PtxVariable *piece = NULL;

    VEC_FOR_EACH (known, *pieces)
        piece = text_equal((*known)->name, name) ? *known : piece;
    if (!piece) {
        piece = unit_variable(frame->fn->unit, name, SPACE_LOCAL, end - start, (unsigned)(align & -align));
        VEC_PUSH(arena, *pieces, piece);
    }

    Builder b = build_before(frame->fn, reference);
    Value *base = ir_symbol(frame->fn, 64, piece);
    if (reference->args[0]->def) {
        Instr *cvta = build_instr(&b, IR_CVTA, 64, 1, &base);

        cvta->form = reference->args[0]->def->form;
        base = cvta->results[0];
    }
    reference->args[0] = base;
    if (reference->op == IR_ADD)
        reference->args[1] = ir_constant(frame->fn, 64, 0);
    else
        reference->offset -= (int64_t)start;
}

void frame_split(Function *fn)
{
    Arena *arena = arena_new();
    Frame frame = {.fn = fn};
    PtxVariables pieces = {0};

    VEC_FOR_EACH (variable, fn->source->variables)
        if ((*variable)->space == SPACE_LOCAL && text_starts_with((*variable)->name, "__local_depot"))
            frame.depot = *variable;

    bool splits = frame.depot && find_references(arena, &frame);
    frame.uses = splits ? uses_find(arena, fn) : NULL;
    for (size_t i = 0; splits && i < frame.references.count; i++) {
        const Instr *reference = frame.references.items[i];
        uint64_t start, end = find_piece(&frame, offset_of(reference), &start);

        splits = stays_within(&frame, reference, (int64_t)(offset_of(reference) - start), end - start, 0);
    }
    for (size_t i = 0; splits && i < frame.references.count; i++)
        retarget(&frame, frame.references.items[i], &pieces, arena);
    cfg_refresh(fn);
    arena_free(arena);
}
