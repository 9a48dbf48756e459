/* Address origins. Arithmetic passes on the origins of all its arguments, so an address cannot be laundered; it stays
 * exact only while plain numbers are added to it. Any other use of it is an escape. */
#include "compiler/analysis/memory.h"

#include "compiler/analysis/calls.h"

enum { IN_OWN_SPACE = 1, AS_GENERIC = 2, IN_EITHER_FORM = IN_OWN_SPACE | AS_GENERIC };

typedef struct PointerOrigin {
    ObjectSet objects;
    bool is_number;  /* it may have come from no object at all */
    bool is_unclear; /* it may point into anything that has escaped, too */
    uint8_t forms;   /* that the address may have */
} PointerOrigin;

Object *memory_object(const MemoryMap *memory, const PtxVariable *variable)
{
    VEC_FOR_EACH (object, memory->objects)
        if (object->variable == variable || (is_dynamic_shared(variable) && is_dynamic_shared(object->variable)))
            return object;
    return NULL;
}

static void add_object(Arena *arena, MemoryMap *memory, PtxVariable *variable, PtxSpace space)
{
    /* Past the limit a variable counts as other memory, which is safe. */
    if (!memory_object(memory, variable) && memory->objects.count < MAX_OBJECTS)
        VEC_PUSH(arena, memory->objects, (Object){variable, space, .bit = UINT64_C(1) << memory->objects.count});
}

static PointerOrigin origin_of(const MemoryMap *memory, const IrValue *value)
{
    const Object *object =
        value->variable && value->variable->space != SPACE_PARAM ? memory_object(memory, value->variable) : NULL;

    if (value->def && value->id >= memory->value_count)
        return (PointerOrigin){ELSEWHERE - 1, true, true, IN_EITHER_FORM};
    if (value->def)
        return memory->origins[value->id];
    return object ? (PointerOrigin){.objects = object->bit, .forms = IN_OWN_SPACE}
                  : (PointerOrigin){.is_number = value->kind != VALUE_UNDEFINED};
}

static PointerOrigin either(PointerOrigin a, PointerOrigin b)
{
    return (PointerOrigin){a.objects | b.objects, a.is_number || b.is_number, a.is_unclear || b.is_unclear,
                           a.forms | b.forms};
}

static bool keeps_origin(const IrInstr *instr)
{
    return (ir_is_arithmetic(instr->op) && !ir_is_compare(instr->op)) || instr->op == IR_PHI || instr->op == IR_CVTA;
}

static PointerOrigin arithmetic_origin(const MemoryMap *memory, const IrInstr *instr)
{
    PointerOrigin first = origin_of(memory, instr->args[0]), rest = {0};

    for (unsigned i = 1; i < instr->arg_count; i++)
        rest = either(rest, origin_of(memory, instr->args[i]));
    if (instr->op == IR_SELECT)
        return rest;
    if (instr->op == IR_CVTA)
        first.forms = ptx_has(instr->form, MOD_TO) ? IN_OWN_SPACE : AS_GENERIC;
    if (instr->op == IR_PHI || instr->op == IR_CVTA || (instr->op == IR_RESIZE && instr->results[0]->bits >= 32))
        return either(first, rest);
    if (!rest.objects && first.objects &&
        (instr->op == IR_ADD || instr->op == IR_SUB || (instr->op == IR_OR && ir_is_constant(instr->args[1]))))
        return first;
    if (!first.objects && rest.objects && instr->op == IR_ADD)
        return rest;
    return (PointerOrigin){first.objects | rest.objects, true, (first.objects | rest.objects) != 0, IN_EITHER_FORM};
}

static PointerOrigin result_origin(const MemoryMap *memory, const IrInstr *instr)
{
    const PtxVariable *param = instr->op == IR_LOAD ? instr->args[0]->variable : NULL;
    const Object *buffer = param && param->space == SPACE_PARAM ? memory_object(memory, param) : NULL;

    if (buffer)
        return (PointerOrigin){buffer->bit, .is_unclear = ir_element_bytes(instr) != 8};
    return keeps_origin(instr) ? arithmetic_origin(memory, instr) : (PointerOrigin){.is_number = true};
}

/* Every argument but a phi's is reached before its use, so each sweep can only add to the last one. */
static void find_origins(MemoryMap *memory)
{
    for (bool changed = true; changed;) {
        changed = false;
        FOR_ALL_INSTRS (instr, memory->fn) {
            PointerOrigin origin = result_origin(memory, instr);

            for (unsigned i = 0; i < instr->result_count; i++) {
                PointerOrigin *old = &memory->origins[instr->results[i]->id], now = either(*old, origin);

                changed |= now.objects != old->objects || now.is_number != old->is_number ||
                           now.is_unclear != old->is_unclear || now.forms != old->forms;
                *old = now;
            }
        }
    }
}

static bool is_exact(PointerOrigin origin)
{
    return origin.objects && !(origin.objects & (origin.objects - 1)) && !origin.is_number && !origin.is_unclear;
}

static bool is_address(const IrInstr *instr, unsigned index)
{
    return index < 64 && (instr->addresses >> index & 1);
}

static bool lets_escape(const MemoryMap *memory, const IrInstr *instr, unsigned index, const Object *object)
{
    PointerOrigin origin = origin_of(memory, instr->args[index]);

    /* Comparing the addresses of two objects, or two forms of one address, tells where they lie. That matters if one is
     * to move. */
    if (ir_is_compare(instr->op)) {
        PointerOrigin other = origin_of(memory, instr->args[!index]);

        return object->space != SPACE_GLOBAL &&
               !(is_exact(origin) && is_exact(other) && origin.objects == other.objects &&
                 (origin.forms | other.forms) != IN_EITHER_FORM);
    }
    if (keeps_origin(instr))
        return false;
    return !is_address(instr, index) || (instr->effects & PTX_ASYNC && ptx_has(instr->form, MOD_BULK));
}

static void note_use(Arena *arena, MemoryMap *memory, IrInstr *instr, unsigned index)
{
    PointerOrigin origin = origin_of(memory, instr->args[index]);
    const PtxVariable *param = instr->args[index]->variable;
    Object *buffer = param && param->space == SPACE_PARAM && instr->op != IR_LOAD ? memory_object(memory, param) : NULL;

    /* A parameter whose own address is taken can be read out of sight. */
    if (buffer)
        buffer->escape = instr;
    for (size_t i = 0; i < memory->objects.count && origin.objects >> i; i++) {
        Object *object = &memory->objects.items[i];

        if (!(origin.objects & object->bit))
            continue;

        if (!object->escape && lets_escape(memory, instr, index, object))
            object->escape = instr;
        if (!is_address(instr, index))
            continue;
        VEC_PUSH(arena, object->accesses, instr);
        if (!object->unclear && !is_exact(origin))
            object->unclear = instr;
    }
}

/* A callee can name a shared variable of the module without being handed its address. */
static void note_call(MemoryMap *memory, const IrInstr *call)
{
    const PtxFunction *callee = ir_callee(call);

    VEC_FOR_EACH (object, memory->objects)
        if (object->space == SPACE_SHARED && !object->escape && object->variable->owner != memory->fn->source &&
            (!callee || calls_may_name(memory->fn->unit->module, callee, object->variable)))
            object->escape = call;
}

MemoryMap memory_find(Arena *arena, const IrFunction *fn)
{
    MemoryMap memory = {fn, .escaped = ELSEWHERE, .origins = ARENA_ARRAY(arena, PointerOrigin, fn->value_count),
                        .value_count = fn->value_count};

    VEC_FOR_EACH (buffer, fn->assumed.buffers)
        add_object(arena, &memory, *buffer, SPACE_GLOBAL);
    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count; i++) {
            PtxVariable *variable = instr->args[i]->variable;

            if (variable && variable->space >= SPACE_CONST && variable->space <= SPACE_SHARED)
                add_object(arena, &memory, variable, variable->space);
        }
    }
    find_origins(&memory);
    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count; i++)
            note_use(arena, &memory, instr, i);
        if (ir_is_ptx(instr, OP_CALL))
            note_call(&memory, instr);
    }
    /* The host may have put the address of any global object anywhere. */
    VEC_FOR_EACH (object, memory.objects)
        if (object->escape || object->space == SPACE_GLOBAL)
            memory.escaped |= object->bit;
    return memory;
}

Object *memory_target(const MemoryMap *memory, const IrValue *pointer)
{
    PointerOrigin origin = origin_of(memory, pointer);

    return is_exact(origin) ? &memory->objects.items[__builtin_ctzll(origin.objects)] : NULL;
}

ObjectSet memory_touched(const MemoryMap *memory, const IrInstr *instr)
{
    ObjectSet touched = instr->addresses ? 0 : memory->escaped;

    if (!ir_is_access(instr) && !(instr->effects & PTX_MEMORY))
        return 0;
    if (ir_is_access(instr) && instr->form->space == SPACE_PARAM)
        return 0;
    for (uint64_t rest = instr->addresses; rest; rest &= rest - 1) {
        PointerOrigin origin = origin_of(memory, instr->args[__builtin_ctzll(rest)]);

        touched |= origin.objects | (origin.is_number || origin.is_unclear || !origin.objects ? memory->escaped : 0);
    }
    /* A bulk copy names its far side through a tensor map. */
    return instr->effects & PTX_ASYNC && ptx_has(instr->form, MOD_BULK) ? touched | memory->escaped : touched;
}

const IrInstr *memory_find_special_access(const Object *object)
{
    VEC_FOR_EACH (access, object->accesses)
        if (!ir_is_access(*access) || (*access)->effects & PTX_EFFECT)
            return *access;
    return object->unclear;
}

/* Its mark is the library's table of 2/pi. */
bool memory_is_trig_scratch(const MemoryMap *memory, const Object *object)
{
    VEC_FOR_EACH (table, memory->objects) {
        if (!text_starts_with(table->variable->name, "__cudart_i2opi"))
            continue;
        VEC_FOR_EACH (read, table->accesses)
            VEC_FOR_EACH (access, object->accesses)
                if ((*access)->block == (*read)->block)
                    return true;
    }
    return false;
}

bool memory_has_escape(const IrFunction *fn, PtxSpace space)
{
    Arena *arena = arena_new();
    MemoryMap memory = memory_find(arena, fn);
    bool found = false;

    VEC_FOR_EACH (object, memory.objects)
        found |= object->space == space && object->escape;
    arena_free(arena);
    return found;
}
